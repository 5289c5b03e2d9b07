import { and, asc, desc, eq, gt, lt, or, type SQL, sql } from "drizzle-orm";
import type { Customer, Customers, Routing } from "../../domain/deposits/attribution.ts";
import { arrayOf, rowByKey, when } from "../db/conditions.ts";
import { type Queryable, rowsOf, type Transaction } from "../db/database.ts";
import { type Address, addresses } from "../schema/deposits.ts";

/** Returns nothing if the customer, the id or the text is taken. */
export const insertAddress = async (
  tx: Transaction,
  values: typeof addresses.$inferInsert,
): Promise<Address | undefined> =>
  (await tx.insert(addresses).values(values).onConflictDoNothing().returning())[0];

export interface AddressFilter {
  customerRef?: string;
  muxedId?: bigint;
  memoText?: string;
  before?: bigint;
}

export const selectAddresses = (
  db: Queryable,
  streamId: number,
  filter: AddressFilter,
  limit: number,
): Promise<Address[]> =>
  db
    .select()
    .from(addresses)
    .where(
      and(
        eq(addresses.streamId, streamId),
        when(filter.customerRef, (value) => eq(addresses.customerRef, value)),
        when(filter.muxedId, (value) => eq(addresses.muxedId, value)),
        when(filter.memoText, (value) => eq(addresses.memoText, value)),
        when(filter.before, (value) => lt(addresses.id, value)),
      ),
    )
    .orderBy(desc(addresses.id))
    .limit(limit);

export const findAddress = async (
  db: Queryable,
  streamId: number,
  filter: AddressFilter,
): Promise<Address | undefined> => (await selectAddresses(db, streamId, filter, 1))[0];

interface Lookup<Key> {
  streamId: number;
  key: Key;
  into: Map<Key, Customer>;
}

/**
 * Everyone that some payments to some wallets could be for, in the order of `wanted`. It is one query, which
 * reads at most one row a key. With a time, only by the ids and texts that were known then.
 */
export async function lookUpCustomers(
  db: Queryable,
  wanted: { streamId: number; routings: Routing[] }[],
  knownAt?: Date,
): Promise<Customers[]> {
  const ids: Lookup<bigint>[] = [];
  const texts: Lookup<string>[] = [];
  const customers = wanted.map(({ streamId, routings }): Customers => {
    const [byId, byMemoText] = [new Map<bigint, Customer>(), new Map<string, Customer>()];
    for (const key of new Set(routings.map(({ id }) => id)))
      if (key !== undefined) ids.push({ streamId, key, into: byId });
    for (const key of new Set(routings.map(({ text }) => text)))
      if (key !== undefined) texts.push({ streamId, key, into: byMemoText });
    return { byId, byMemoText };
  });
  const lookups: Lookup<bigint | string>[] = [...ids, ...texts];
  if (lookups.length === 0) return customers;

  const select = (column: string, keys: SQL, part: Lookup<unknown>[], skipped: number, since: SQL): SQL =>
    sql`select (n + ${skipped})::integer as n, customer_ref as "customerRef", metadata
      from unnest(${keys}, ${arrayOf(`{${part.map(({ streamId }) => streamId).join()}}`, "integer")})
          with ordinality as wanted(key, wallet, n),
        lateral ${rowByKey("addresses", [column, "stream_id"], [sql`key`, sql`wallet`])}
      where ${knownAt ? sql`${since} < ${knownAt}` : sql`true`}`;
  const idKeys = arrayOf(`{${ids.map(({ key }) => key).join()}}`, "numeric");
  const textKeys = arrayOf(
    texts.map(({ key }) => key),
    "text",
  );
  const selects = [
    ids.length > 0 && select("muxed_id", idKeys, ids, 0, sql`created_at`),
    texts.length > 0 &&
      select("memo_text", textKeys, texts, ids.length, sql`greatest(memo_text_added_at, created_at)`),
  ].filter((each) => each !== false);
  for (const row of await rowsOf<Customer & { n: number }>(db, sql.join(selects, sql` union all `))) {
    const lookup = lookups[row.n - 1];
    lookup?.into.set(lookup.key, row);
  }
  return customers;
}

/** Of a row of `deposits`: its customer's metadata. */
export const customerMetadata = sql<Customer["metadata"]>`(select metadata from ${rowByKey(
  "addresses",
  ["customer_ref", "stream_id"],
  [sql`deposits.customer_ref`, sql`deposits.stream_id`],
)})`;

/** In any wallet. */
export const customersWith = (
  db: Queryable,
  muxedId: bigint | undefined,
  memoText: string,
): Promise<{ streamId: number; customerRef: string }[]> =>
  db
    .select({ streamId: addresses.streamId, customerRef: addresses.customerRef })
    .from(addresses)
    .where(
      or(
        eq(addresses.memoText, memoText),
        when(muxedId, (value) => eq(addresses.muxedId, value)),
      ),
    );

/** In the order they were added, a page at a time. */
export async function* scanAddresses(
  db: Queryable,
  streamId: number,
): AsyncGenerator<Pick<Address, "customerRef" | "muxedId" | "memoText">[]> {
  const { id, customerRef, muxedId, memoText } = addresses;
  for (let after = 0n; ; ) {
    const page = await db
      .select({ id, customerRef, muxedId, memoText })
      .from(addresses)
      .where(and(eq(addresses.streamId, streamId), gt(id, after)))
      .orderBy(asc(id))
      .limit(2000);
    const last = page.at(-1);
    if (!last) return;
    yield page;
    after = last.id;
  }
}
