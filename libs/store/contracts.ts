import { and, desc, eq, sql } from "drizzle-orm";
import { when } from "./conditions.ts";
import type { Queryable, Transaction } from "./database.ts";
import { type Stream, streams } from "./schema/streams.ts";
import { contracts } from "./schema/trades.ts";

export type Contract = Omit<typeof contracts.$inferSelect, "streamId"> & { stream: Stream };

export function selectContracts(
  db: Queryable,
  filter: { address?: string; before?: bigint },
  limit: number,
): Promise<Contract[]> {
  const { mapping, foldedThrough, needsRebuild } = contracts;
  return db
    .select({ stream: streams, mapping, foldedThrough, needsRebuild })
    .from(contracts)
    .innerJoin(streams, eq(streams.id, contracts.streamId))
    .where(
      and(
        when(filter.address, (value) => eq(streams.address, value)),
        when(filter.before, (value) => sql`${streams.id} < ${value}::bigint`),
      ),
    )
    .orderBy(desc(streams.id))
    .limit(limit);
}

export const findContract = async (db: Queryable, address: string): Promise<Contract | undefined> =>
  (await selectContracts(db, { address }, 1))[0];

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
