import { and, between, eq, getTableColumns, gt, or, type SQL, sql } from "drizzle-orm";
import { type Deposit, isCreditable } from "../../domain/deposits/deposit.ts";
import { isPossiblySettled } from "../../domain/deposits/restore.ts";
import type { Span } from "../../domain/ranges/spans.ts";
import { anyOf } from "../db/conditions.ts";
import { copyInto } from "../db/copy.ts";
import type { Queryable, Transaction } from "../db/database.ts";
import { plainId } from "../schema/columns.ts";
import { type DepositRow, deposits } from "../schema/deposits.ts";
import { type Stream, streams } from "../schema/streams.ts";
import { customerMetadata } from "./addresses.ts";

export type StoredDeposit = Omit<DepositRow, "raw"> & Deposit;

/** Fails with a unique violation if any of them is there already. */
export function insertDeposits(
  tx: Transaction,
  stream: Stream,
  provider: string,
  fresh: (Deposit & { raw: string })[],
): Promise<void> {
  return copyInto(tx, deposits, fresh, (deposit) => ({
    id: deposit.id,
    operationId: deposit.operationId,
    ledgerClosedAt: deposit.ledgerClosedAt,
    streamId: stream.id,
    epoch: stream.epoch,
    rank: deposit.rank,
    credited: isCreditable(deposit),
    status: deposit.status,
    asset: deposit.asset,
    amountStroops: deposit.amountStroops,
    txHash: deposit.txHash,
    outerTxHash: deposit.outerTxHash,
    sender: deposit.sender,
    muxedId: deposit.muxedId,
    memoType: deposit.memoType,
    memo: deposit.memo,
    customerRef: deposit.customerRef,
    attributedBy: deposit.attributedBy,
    suggestedCustomerRef: deposit.suggestedCustomerRef,
    quarantineReason: deposit.quarantineReason,
    provider,
    raw: deposit.raw,
  }));
}

const { raw: _raw, ...rowColumns } = getTableColumns(deposits);

const depositColumns = {
  ...rowColumns,
  id: plainId(deposits.id),
  wallet: sql<string>`(select address from ${streams} where id = deposits.stream_id)`,
  metadata: customerMetadata,
  restoredThroughTime: sql`(select restored_through_time from installation)`.mapWith(
    (text: string): Date | null => new Date(text),
  ),
  restoredThroughLedger: sql<number | null>`(select restored_through_ledger from installation)`,
};

export async function queryDeposits(
  db: Queryable,
  where: SQL | undefined,
  { orderBy = [], limit, lock }: { orderBy?: SQL[]; limit?: number; lock?: boolean } = {},
): Promise<StoredDeposit[]> {
  const query = db
    .select(depositColumns)
    .from(deposits)
    .where(where)
    .orderBy(...orderBy)
    .$dynamic();
  if (limit !== undefined) query.limit(limit);
  if (lock) query.for("update");
  return (await query).map((row) => Object.assign(row, { possiblySettled: isPossiblySettled(row, row) }));
}

export const hasId = (ids: string[]): SQL => sql`${deposits.id} = ${anyOf(ids, "uuid")}`;

export const findDeposit = async (db: Queryable, id: string): Promise<StoredDeposit | undefined> =>
  (await queryDeposits(db, eq(deposits.id, id)))[0];

/** Holds the row until the transaction ends, so that two acts on one deposit take turns. */
export const lockDeposit = async (tx: Transaction, id: string): Promise<StoredDeposit | undefined> =>
  (await queryDeposits(tx, eq(deposits.id, id), { lock: true }))[0];

export async function updateDeposit(
  tx: Transaction,
  id: string,
  changes: Partial<DepositRow>,
): Promise<void> {
  await tx.update(deposits).set(changes).where(eq(deposits.id, id));
}

/** The rows that some deposits could collide with, on either unique index. */
export const conflictingDeposits = (
  tx: Queryable,
  stream: Stream,
  span: Span,
  ids: string[],
): Promise<StoredDeposit[]> =>
  queryDeposits(
    tx,
    or(
      hasId(ids),
      and(
        eq(deposits.streamId, stream.id),
        eq(deposits.epoch, stream.epoch),
        between(deposits.operationId, span.after + 1n, span.through),
      ),
    ),
  );

export async function hasDepositsAfter(
  db: Queryable,
  { id, epoch }: Stream,
  position: bigint,
): Promise<boolean> {
  const isLater = and(
    eq(deposits.streamId, id),
    eq(deposits.epoch, epoch),
    gt(deposits.operationId, position),
    eq(deposits.placed, true),
  );
  return (await db.select({ id: deposits.id }).from(deposits).where(isLater).limit(1)).length > 0;
}

export async function rawRecordOf(db: Queryable, id: string): Promise<unknown> {
  const [row] = await db.select({ raw: deposits.raw }).from(deposits).where(eq(deposits.id, id));
  return row && JSON.parse(row.raw);
}
