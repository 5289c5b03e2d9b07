import { and, asc, desc, eq, gt, lt, or, type SQL, sql } from "drizzle-orm";
import type { Customer, Customers, Routing } from "../../domain/deposits/attribution.ts";
import { anyOf, when } from "../db/conditions.ts";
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

/** Everyone that some payments could be for, in one query. With a time, only by the ids and texts that were known then. */
export async function lookUpCustomers(
  db: Queryable,
  streamId: number,
  routings: Routing[],
  knownAt?: Date,
): Promise<Customers> {
  const ids = routings.flatMap(({ id }) => id ?? []);
  const texts = routings.flatMap(({ text }) => text ?? []);
  const customers: Customers = { byId: new Map(), byMemoText: new Map() };
  if (ids.length + texts.length === 0) return customers;
  const known = (since: SQL): SQL => (knownAt ? sql`${since} < ${knownAt}` : sql`true`);
  const memoText = sql`case when ${known(sql`coalesce(memo_text_added_at, created_at)`)} then memo_text end`;
  const columns = sql`customer_ref as "customerRef", metadata, muxed_id, ${memoText} as memo_text`;
  // The wallet is kept out of the index condition, or stale statistics can lead to a scan of all its customers.
  const isOurs = sql`stream_id + 0 = ${streamId} and ${known(sql`created_at`)}`;
  const rows = await rowsOf<Customer & { muxed_id: string; memo_text: string | null }>(
    db,
    sql`select ${columns} from addresses where muxed_id = ${anyOf(`{${ids.join()}}`, "numeric")} and ${isOurs}
      union all
      select ${columns} from addresses where memo_text = ${anyOf(texts, "text")} and ${isOurs}`,
  );
  for (const row of rows) {
    customers.byId.set(BigInt(row.muxed_id), row);
    if (row.memo_text !== null) customers.byMemoText.set(row.memo_text, row);
  }
  return customers;
}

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
