import { and, asc, between, desc, eq, gte, isNotNull, isNull, lt, or, type SQL, sql } from "drizzle-orm";
import type { Deposit, QuarantineReason } from "../../domain/deposits/deposit.ts";
import { TX_PREFIX_DIGITS } from "../../domain/deposits/identity.ts";
import { when } from "../db/conditions.ts";
import type { Queryable } from "../db/database.ts";
import { deposits, hasUnusedMemo, hasUnusedMuxedId, isOpenQuarantine } from "../schema/deposits.ts";
import { queryDeposits, type StoredDeposit } from "./deposits.ts";

export type SortKey = [epoch: number, operationId: bigint, streamId: number, rank: number, id: string];

export const sortKeyOf = (row: StoredDeposit): SortKey => [
  row.epoch,
  row.operationId,
  row.streamId,
  row.rank,
  row.id,
];

export interface DepositFilter {
  id?: string;
  streamId?: number;
  customerRef?: string;
  txHash?: string;
  operationId?: bigint;
  amountStroops?: bigint;
  status?: Deposit["status"];
  attributed?: boolean;
  quarantineReason?: QuarantineReason;
  /** Quarantined, and neither dismissed nor reversed. */
  open?: "without_dust" | "with_dust";
  sender?: string;
  /** Deposits that one of these attributed are found through their customer, so only the rest are indexed by it. */
  unusedMuxedId?: bigint;
  unusedMemo?: Buffer;
  carries?: { muxedId?: bigint; memo: Buffer };
  since?: Date;
  until?: Date;
  within?: { epoch: number; first: bigint; last: bigint };
}

function inTransactionWithHash(hash: string): SQL | undefined {
  const prefix = hash.slice(0, TX_PREFIX_DIGITS);
  return or(
    and(between(deposits.id, prefix.padEnd(32, "0"), prefix.padEnd(32, "f")), eq(deposits.txHash, hash)),
    eq(deposits.outerTxHash, hash),
  );
}

/** An index on a hash is half the size. The exact test is wrapped, or the planner would count the two as independent. */
const byHash = (hashOf: string, column: SQL, value: SQL): SQL =>
  sql`${sql.raw(hashOf)}(${column}) = ${sql.raw(hashOf)}(${value}) and coalesce(${column} = ${value}, false)`;

export const depositsMatching = (filter: DepositFilter): SQL | undefined =>
  and(
    when(filter.id, (value) => eq(deposits.id, value)),
    when(filter.streamId, (value) => eq(deposits.streamId, value)),
    when(filter.customerRef, (value) => eq(deposits.customerRef, value)),
    when(filter.txHash, inTransactionWithHash),
    when(
      filter.operationId,
      (value) =>
        sql`epoch = any(array(select generate_series(1, epoch) from installation)) and operation_id = ${value}`,
    ),
    when(filter.amountStroops, (value) =>
      byHash("hash_numeric", sql`amount_stroops`, sql`${value}::numeric`),
    ),
    when(filter.status, (value) => eq(deposits.status, value)),
    when(filter.attributed, (value) =>
      value ? isNotNull(deposits.customerRef) : isNull(deposits.customerRef),
    ),
    when(filter.quarantineReason, (value) => eq(deposits.quarantineReason, value)),
    when(filter.open, (value) => isOpenQuarantine(value === "with_dust")),
    when(filter.sender, (value) => byHash("hashtext", sql`sender`, sql`${value}`)),
    when(filter.unusedMuxedId, (value) => sql`muxed_id = ${value} and ${hasUnusedMuxedId}`),
    when(filter.unusedMemo, (value) => sql`memo = ${value} and ${hasUnusedMemo}`),
    when(
      filter.carries,
      ({ muxedId = null, memo }) => sql`coalesce(muxed_id = ${muxedId} or memo = ${memo}, false)`,
    ),
    when(filter.since, (value) => gte(deposits.ledgerClosedAt, value.toISOString())),
    when(filter.until, (value) => lt(deposits.ledgerClosedAt, value.toISOString())),
    when(filter.within, ({ epoch, first, last }) =>
      and(eq(deposits.epoch, epoch), between(deposits.operationId, first, last)),
    ),
  );

export interface DepositPage {
  order: "newest" | "oldest";
  /** The last row of the page before. */
  past?: SortKey;
  limit: number;
}

/** In chain order. */
export function selectDeposits(
  db: Queryable,
  filter: DepositFilter,
  { order, past, limit }: DepositPage,
): Promise<StoredDeposit[]> {
  const { epoch, operationId, streamId, rank, id } = deposits;
  const beyond = sql.raw(order === "newest" ? "<" : ">");
  // The first comparison is the one that the indexes can use.
  const isPast = when(
    past,
    (key) => sql`(${epoch}, ${operationId}) ${beyond}= (${key[0]}, ${key[1]})
      and coalesce((${epoch}, ${operationId}, ${streamId}, ${rank}, ${id}) ${beyond} ${key}, false)`,
  );
  return queryDeposits(db, and(depositsMatching(filter), isPast), {
    orderBy: [epoch, operationId, streamId, rank, id].map(order === "newest" ? desc : asc),
    limit,
  });
}

/** Every match, oldest first, a page at a time. */
export async function* scanDeposits(
  db: Queryable,
  filter: DepositFilter,
  pageSize = 1000,
): AsyncGenerator<StoredDeposit[]> {
  for (let past: SortKey | undefined; ; ) {
    const page = await selectDeposits(db, filter, { order: "oldest", past, limit: pageSize });
    const last = page.at(-1);
    if (!last) return;
    yield page;
    past = sortKeyOf(last);
  }
}
