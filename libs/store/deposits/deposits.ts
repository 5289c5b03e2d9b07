import { and, between, countDistinct, eq, getTableColumns, gt, max, or, type SQL, sql } from "drizzle-orm";
import { type Deposit, isCreditable } from "../../domain/deposits/deposit.ts";
import { isPossiblySettled } from "../../domain/deposits/restore.ts";
import type { RecordedDeposit } from "../../domain/deposits/transition.ts";
import type { Span } from "../../domain/ranges/spans.ts";
import { anyOf } from "../db/conditions.ts";
import { copyInto } from "../db/copy.ts";
import { only, type Queryable, type Transaction } from "../db/database.ts";
import { plainId } from "../schema/columns.ts";
import { type DepositRow, deposits } from "../schema/deposits.ts";
import { type Stream, streams } from "../schema/streams.ts";
import { customerMetadata } from "./addresses.ts";

export type StoredDeposit = Omit<DepositRow, "raw" | "placed"> & RecordedDeposit;
export type SeenDeposit = Deposit & { raw: string };

/** Fails with a unique violation if any of them is there already. */
export function insertDeposits(
  tx: Transaction,
  provider: string,
  fresh: { stream: Stream; deposit: SeenDeposit }[],
): Promise<void> {
  return copyInto(tx, deposits, fresh, ({ stream, deposit }) => ({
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

const { raw: _raw, placed: _placed, ...rowColumns } = getTableColumns(deposits);

const depositColumns = {
  ...rowColumns,
  id: plainId(deposits.id),
  // Null rather than false, which takes the row out of the unique index on positions.
  inDoubt: sql<boolean>`placed is null`,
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

/** Writes what `transition` has made of some locked deposits. The provider's record is replaced where one is given. */
export async function saveDeposits(
  tx: Transaction,
  changed: (StoredDeposit & { raw?: string })[],
): Promise<void> {
  if (changed.length === 0) return;
  const rows = changed.map((deposit) => ({
    id: deposit.id,
    operation_id: String(deposit.operationId),
    outer_tx_hash: deposit.outerTxHash,
    ledger_closed_at: deposit.ledgerClosedAt,
    epoch: deposit.epoch,
    placed: deposit.inDoubt ? null : true,
    status: deposit.status,
    credited: deposit.credited,
    dismissed: deposit.dismissed,
    customer_ref: deposit.customerRef,
    attributed_by: deposit.attributedBy,
    suggested_customer_ref: deposit.suggestedCustomerRef,
    quarantine_reason: deposit.quarantineReason,
    provider: deposit.provider,
    raw: deposit.raw,
  }));
  const columns = Object.keys(rows[0] ?? {}).filter((name) => name !== "id" && name !== "raw");
  await tx.execute(sql`
    update deposits set ${sql.raw(columns.map((name) => `${name} = changed.${name}`).join())}, raw = coalesce(changed.raw, deposits.raw)
    from json_populate_recordset(null::deposits, ${JSON.stringify(rows)}) changed
    where deposits.id = changed.id and deposits.id = ${anyOf(
      rows.map(({ id }) => id),
      "uuid",
    )}`);
}

/** How many operations in a span have paid a wallet, and the last of them. */
export async function countPaymentsIn(
  db: Queryable,
  stream: Stream,
  span: Span,
): Promise<{ count: number; last: bigint | null }> {
  const { operationId } = deposits;
  return only(
    await db
      .select({ count: countDistinct(operationId), last: max(operationId) })
      .from(deposits)
      .where(and(isIn(stream, span), eq(deposits.placed, true))),
  );
}

const isIn = (stream: Stream, span: Span): SQL | undefined =>
  and(
    eq(deposits.streamId, stream.id),
    eq(deposits.epoch, stream.epoch),
    between(deposits.operationId, span.after + 1n, span.through),
  );

/** The rows that some deposits could collide with, on either unique index. */
export const conflictingDeposits = (
  tx: Queryable,
  stream: Stream,
  span: Span,
  ids: string[],
): Promise<StoredDeposit[]> => queryDeposits(tx, or(hasId(ids), isIn(stream, span)));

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
