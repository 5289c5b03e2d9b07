import { and, asc, eq, gt, lte, type SQL, sql } from "drizzle-orm";
import { ledgerEnd } from "../../domain/stellar/toid.ts";
import type { Queryable, Transaction } from "../db/database.ts";
import { currentEpoch } from "../history/installation.ts";
import { deposits } from "../schema/deposits.ts";
import { PROGRESS } from "../streams/progress.ts";
import { hasId, queryDeposits, type StoredDeposit } from "./deposits.ts";

const inThisEpoch = eq(deposits.epoch, currentEpoch);
const inChainOrder = [asc(deposits.operationId)];

const isPendingThrough = (ledger: number): SQL | undefined =>
  and(
    sql`status = 'pending' and placed`,
    inThisEpoch,
    lte(deposits.operationId, ledgerEnd(Math.max(0, ledger))),
  );

const isInDoubt = and(sql`placed is null and status <> 'reversed'`, inThisEpoch);

/** Whether any deposit is pending or in doubt, which is seldom. Ordered, so that the planner takes the partial indexes. */
export const hasUnsettledDeposits = sql<boolean>`coalesce(
  (select true from deposits where status = 'pending' and ${inThisEpoch} order by operation_id limit 1),
  (select true from deposits where ${isInDoubt} order by operation_id limit 1), false)`;

export const hasPendingThrough = async (db: Queryable, ledger: number): Promise<boolean> =>
  (
    await db
      .select({ id: deposits.id })
      .from(deposits)
      .where(isPendingThrough(ledger))
      .orderBy(...inChainOrder)
      .limit(1)
  ).length > 0;

export const lockPendingDeposits = (
  tx: Transaction,
  ledger: number,
  limit: number,
): Promise<StoredDeposit[]> =>
  queryDeposits(tx, isPendingThrough(ledger), { orderBy: inChainOrder, limit, lock: true });

/** Takes their positions from the deposits after one, and returns how many there were. */
export async function doubtDepositsAfter(tx: Transaction, position: bigint): Promise<number> {
  const { rowCount } = await tx
    .update(deposits)
    .set({ placed: null })
    .where(and(inThisEpoch, gt(deposits.operationId, position), sql`placed`));
  return rowCount ?? 0;
}

/** The lowest ledger in (after, through] with a deposit that was recorded since a time. */
export async function firstRecordedSince(
  db: Queryable,
  since: Date,
  after: number,
  through: number,
): Promise<number | undefined> {
  const isBetween = and(
    gt(deposits.operationId, ledgerEnd(after)),
    lte(deposits.operationId, ledgerEnd(through)),
  );
  const where = and(inThisEpoch, isBetween, gt(deposits.recordedAt, since));
  return (await queryDeposits(db, where, { orderBy: inChainOrder, limit: 1 }))[0]?.ledger;
}

/** Those that a rewind took from their position, and that reading their ledger again has not found. */
export function depositsInDoubt(db: Queryable, except: string[], limit: number): Promise<StoredDeposit[]> {
  const isReadAgain = sql`(select int8range(start, greatest(start, operation_id | 4294967295), '(]') <@ (${PROGRESS.covered} + gaps + ${PROGRESS.quiet})
    from streams where id = deposits.stream_id)`;
  const where = and(isInDoubt, sql`not (${hasId(except)})`, isReadAgain);
  return queryDeposits(db, where, { orderBy: inChainOrder, limit });
}

export const countInDoubt = (db: Queryable): Promise<number> => db.$count(deposits, isInDoubt);
