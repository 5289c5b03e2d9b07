import { desc, eq, type SQL } from "drizzle-orm";
import { type Buildable, builtOnce, type Queryable, type Transaction } from "../db/database.ts";
import { type Stream, streams } from "../schema/streams.ts";
import { contracts } from "../schema/trades.ts";
import { streamColumns } from "../streams/progress.ts";
import { hasGivenAddress, isListedAfter } from "../streams/streams.ts";

export type Contract = Omit<typeof contracts.$inferSelect, "streamId"> & { stream: Stream };

const { mapping, foldedThrough, needsRebuild } = contracts;
const columns = { stream: streamColumns, mapping, foldedThrough, needsRebuild };

const newestFirst = (db: Queryable, where: SQL | undefined, limit: number): Buildable<Contract[]> =>
  db
    .select(columns)
    .from(contracts)
    .innerJoin(streams, eq(streams.id, contracts.streamId))
    .where(where)
    .orderBy(desc(streams.id))
    .limit(limit);

export const selectContracts = (
  db: Queryable,
  before: bigint | undefined,
  limit: number,
): Promise<Contract[]> => newestFirst(db, isListedAfter(before), limit);

const selectContract = builtOnce((db) => newestFirst(db, hasGivenAddress, 1));

export const findContract = async (db: Queryable, address: string): Promise<Contract | undefined> =>
  (await selectContract(db, { address }))[0];

export async function insertContract(tx: Transaction, values: typeof contracts.$inferInsert): Promise<void> {
  await tx.insert(contracts).values(values);
}

export async function updateContract(
  tx: Transaction,
  streamId: number,
  changes: Partial<typeof contracts.$inferInsert>,
): Promise<void> {
  await tx.update(contracts).set(changes).where(eq(contracts.streamId, streamId));
}
