import { z } from "zod";
import { refuseField } from "./refusal.ts";

export const MAX_PAGE_SIZE = 200;

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).default(50),
  cursor: z.string().max(1000).optional().describe("`next_cursor` of the previous page"),
});
export type PageQuery = z.output<typeof pageQuery>;

export interface Listing<Item> {
  data: Item[];
  next_cursor: string | null;
}

export const listingOf = <Item extends z.ZodType>(item: Item): z.ZodType<Listing<z.output<Item>>> =>
  z.object({ data: z.array(item), next_cursor: z.string().nullable() });

export const encodeCursor = (key: (string | number | bigint)[]): string =>
  Buffer.from(key.join(" ")).toString("base64url");

/** A part of a cursor that Postgres will read as a bigint. */
export const bigintKey = z
  .string()
  .regex(/^\d{1,19}$/)
  .transform(BigInt)
  .refine((value) => value < 2n ** 63n);

export const intKey = z
  .string()
  .regex(/^\d{1,9}$/)
  .transform(Number);

export function decodeCursor<Key extends z.ZodType>(
  cursor: string | undefined,
  key: Key,
): z.output<Key> | undefined {
  if (cursor === undefined) return undefined;
  const result = key.safeParse(Buffer.from(cursor, "base64url").toString().split(" "));
  if (!result.success) throw refuseField("cursor", "is not one that this list gave out");
  return result.data;
}

export const decodeSerialCursor = (cursor: string | undefined): bigint | undefined =>
  decodeCursor(cursor, z.tuple([bigintKey]))?.[0];

/** Makes a page of rows that were fetched with one more than the limit. */
export function toListing<Row, Item>(
  rows: Row[],
  limit: number,
  keyOf: (row: Row) => (string | number | bigint)[],
  present: (row: Row) => Item,
): Listing<Item> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    data: rows.slice(0, limit).map((row) => present(row)),
    next_cursor: last === undefined ? null : encodeCursor(keyOf(last)),
  };
}

export async function everyItem<Item>(list: (page: PageQuery) => Promise<Listing<Item>>): Promise<Item[]> {
  const items: Item[] = [];
  for (let cursor: string | undefined; ; ) {
    const { data, next_cursor } = await list({ limit: MAX_PAGE_SIZE, cursor });
    items.push(...data);
    if (next_cursor === null) return items;
    cursor = next_cursor;
  }
}
