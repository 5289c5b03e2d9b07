import { desc, gt, lte, max, sql } from "drizzle-orm";
import { MAX_LEDGER } from "../../domain/stellar/toid.ts";
import { builtOnce, type Database, type Queryable, type Transaction } from "../db/database.ts";
import { type Checkpoint, checkpoints } from "../schema/history.ts";

const KEPT_LEDGERS = 1000;

const selectNewest = builtOnce((db) =>
  db
    .select()
    .from(checkpoints)
    .where(lte(checkpoints.sequence, sql.placeholder("through")))
    .orderBy(desc(checkpoints.sequence))
    .limit(sql.placeholder("limit")),
);

/** Newest first. */
export const allCheckpoints = (db: Queryable): Promise<Checkpoint[]> =>
  selectNewest(db, { limit: MAX_LEDGER, through: MAX_LEDGER });

export const newestCheckpoint = async (
  db: Queryable,
  through = MAX_LEDGER,
): Promise<Checkpoint | undefined> => (await selectNewest(db, { limit: 1, through }))[0];

/** The newest ledger whose hash was stored at least this long ago, or 0. */
export async function ledgerTakenBefore(db: Queryable, ageMs: number): Promise<number> {
  const [row] = await db
    .select({ sequence: max(checkpoints.sequence) })
    .from(checkpoints)
    .where(sql`taken_at <= now() - ${ageMs} * interval '1 millisecond'`);
  return row?.sequence ?? 0;
}

export async function insertCheckpoints(
  tx: Transaction,
  added: Omit<Checkpoint, "takenAt">[],
): Promise<void> {
  await tx.insert(checkpoints).values(added).onConflictDoNothing();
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
