import { desc, gt, lte, sql } from "drizzle-orm";
import { MAX_LEDGER } from "../../domain/stellar/toid.ts";
import { builtOnce, type Database, inTransaction, type Queryable, type Transaction } from "../db/database.ts";
import { type Checkpoint, checkpoints } from "../schema/history.ts";
import { lockInstallation } from "./installation.ts";

/** Deeper changes than this are taken for a reset. */
export const MAX_REWIND_LEDGERS = 100;
const KEPT_LEDGERS = 1000;
export const EVERY_CHECKPOINT = 100_000;

const selectNewest = builtOnce((db) =>
  db
    .select()
    .from(checkpoints)
    .where(lte(checkpoints.sequence, sql.placeholder("through")))
    .orderBy(desc(checkpoints.sequence))
    .limit(sql.placeholder("limit")),
);

/** Newest first. */
export const selectCheckpoints = (
  db: Queryable,
  limit: number,
  through = MAX_LEDGER,
): Promise<Checkpoint[]> => selectNewest(db, { limit, through });

export const newestCheckpoint = async (db: Queryable, through?: number): Promise<Checkpoint | undefined> =>
  (await selectCheckpoints(db, 1, through))[0];

/** Adds checkpoints that were checked against the newest one, unless that is no longer the newest. */
export function appendCheckpoints(
  db: Database,
  linkedTo: Checkpoint | undefined,
  added: (typeof checkpoints.$inferInsert)[],
): Promise<boolean> {
  return inTransaction(db, async (tx) => {
    const { dispute, haltReason } = await lockInstallation(tx);
    if (dispute || haltReason || (await newestCheckpoint(tx))?.hash !== linkedTo?.hash) return false;
    await tx.insert(checkpoints).values(added).onConflictDoNothing();
    return true;
  });
}

export async function dropCheckpointsAfter(tx: Transaction, ledger: number): Promise<void> {
  await tx.delete(checkpoints).where(gt(checkpoints.sequence, ledger));
}

/** The first one stays, to tell a reset by. */
export async function pruneCheckpoints(db: Database): Promise<void> {
  await db.execute(sql`
    delete from checkpoints where sequence > (select min(sequence) from checkpoints)
      and sequence < (select sequence from checkpoints order by sequence desc offset ${KEPT_LEDGERS} limit 1)`);
}
