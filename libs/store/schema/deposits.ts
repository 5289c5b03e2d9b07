import { type SQL, sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  check,
  index,
  integer,
  json,
  jsonb,
  numeric,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
  uuid,
} from "drizzle-orm/pg-core";
import {
  ATTRIBUTION_RULES,
  MEMO_TYPES,
  type Metadata,
  OUTCOMES,
  QUARANTINE_REASONS,
  STATUSES,
} from "../../domain/deposits/deposit.ts";
import { bytes, closeTime, identifier, moment } from "./columns.ts";
import { streams } from "./streams.ts";

export const wallets = pgTable("wallets", {
  streamId: integer()
    .primaryKey()
    .references(() => streams.id),
  assets: text().array().notNull(),
  minAmounts: jsonb().$type<Record<string, string>>().notNull(),
  numericTextMemos: boolean().notNull(),
});

export const addresses = pgTable(
  "addresses",
  {
    id: bigint({ mode: "bigint" }).primaryKey().generatedAlwaysAsIdentity(),
    streamId: integer().notNull(),
    customerRef: identifier().notNull(),
    muxedId: numeric({ precision: 20, scale: 0, mode: "bigint" }).notNull(),
    memoText: identifier(),
    metadata: json().$type<Metadata>(),
    createdAt: moment().notNull().defaultNow(),
    /** Set if the memo text was added later than the customer. */
    memoTextAddedAt: moment(),
  },
  (table) => [
    uniqueIndex("addresses_by_customer").on(table.customerRef, table.streamId),
    uniqueIndex("addresses_by_muxed_id").on(table.muxedId, table.streamId),
    uniqueIndex("addresses_by_memo_text")
      .on(table.memoText, table.streamId)
      .where(sql`${table.memoText} is not null`),
    index("addresses_by_wallet").on(table.streamId, table.id),
    check("addresses_muxed_id_is_u64", sql`${table.muxedId} between 0 and 18446744073709551615`),
  ],
);
export type Address = typeof addresses.$inferSelect;

// A query must repeat these to the letter to use the partial indexes.
export const hasUnusedMuxedId = sql`muxed_id is not null and attributed_by is distinct from 'muxed_id'`;
export const hasUnusedMemo = sql`memo is not null and coalesce(attributed_by, 'manual') in ('manual', 'muxed_id')`;
export const isOpenQuarantine = (withDust: boolean): SQL =>
  sql.raw(
    `quarantine_reason ${withDust ? "is not null" : "<> 'below_minimum'"} and not dismissed and status <> 'reversed'`,
  );

// No foreign key here or on addresses: each costs a trigger call a row, and streams are never deleted.
export const deposits = pgTable(
  "deposits",
  {
    /** The hash of (network, transaction hash, operation index, wallet, asset, rank). */
    id: uuid().primaryKey(),
    operationId: bigint({ mode: "bigint" }).notNull(),
    ledgerClosedAt: closeTime().notNull(),
    recordedAt: moment().notNull().defaultNow(),
    streamId: integer().notNull(),
    epoch: integer().notNull(),
    rank: integer().notNull(),
    ledger: integer().notNull().generatedAlwaysAs(sql`(operation_id >> 32)::integer`),
    operationIndex: integer().notNull().generatedAlwaysAs(sql`(operation_id & 4095)::integer - 1`),
    /** True while the row holds its position. Null is distinct in a unique index, so it frees the position. */
    placed: boolean().default(true),
    /** Whether `deposit.credited` has been written. */
    credited: boolean().notNull(),
    dismissed: boolean().notNull().default(false),
    status: text({ enum: STATUSES }).notNull(),
    asset: identifier().notNull(),
    amountStroops: numeric({ precision: 39, scale: 0, mode: "bigint" }).notNull(),
    txHash: identifier().notNull(),
    outerTxHash: identifier(),
    sender: identifier(),
    muxedId: numeric({ precision: 20, scale: 0, mode: "bigint" }),
    memoType: text({ enum: MEMO_TYPES }).notNull(),
    memo: bytes(),
    customerRef: identifier(),
    attributedBy: text({ enum: ATTRIBUTION_RULES }),
    suggestedCustomerRef: text(),
    quarantineReason: text({ enum: QUARANTINE_REASONS }),
    provider: text().notNull(),
    /** JSON as text, because jsonb cannot hold every string that a provider may send. */
    raw: text().notNull(),
  },
  (table) => [
    uniqueIndex("deposits_by_position").on(
      table.epoch,
      table.operationId,
      table.streamId,
      table.rank,
      table.asset,
      table.placed,
    ),
    index("deposits_by_wallet").on(table.streamId, table.epoch, table.operationId),
    index("deposits_by_customer")
      .on(table.customerRef, table.epoch, table.operationId)
      .where(sql`${table.customerRef} is not null`),
    index("deposits_by_sender").on(sql`hashtext(${table.sender})`, table.epoch, table.operationId),
    index("deposits_by_outer_hash").on(table.outerTxHash).where(sql`${table.outerTxHash} is not null`),
    index("deposits_quarantined")
      .on(table.quarantineReason, table.epoch, table.operationId)
      .where(sql`${table.quarantineReason} is not null`),
    index("deposits_quarantined_by_wallet")
      .on(table.streamId, table.epoch, table.operationId)
      .where(sql`${table.quarantineReason} is not null`),
    index("deposits_by_amount").on(sql`hash_numeric(${table.amountStroops})`, table.epoch, table.operationId),
    index("deposits_by_time").using("brin", table.ledgerClosedAt),
    index("deposits_by_unused_muxed_id")
      .on(table.muxedId, table.epoch, table.operationId)
      .where(hasUnusedMuxedId),
    index("deposits_by_unused_memo").on(table.memo, table.epoch, table.operationId).where(hasUnusedMemo),
    index("deposits_unattributed")
      .on(table.epoch, table.operationId)
      .where(sql`${table.customerRef} is null`),
    index("deposits_waiting").on(table.epoch, table.operationId).where(isOpenQuarantine(false)),
    index("deposits_waiting_with_dust").on(table.epoch, table.operationId).where(isOpenQuarantine(true)),
    index("deposits_unsettled")
      .on(table.status, table.epoch, table.operationId)
      .where(sql`${table.status} <> 'confirmed'`),
    index("deposits_in_doubt")
      .on(table.epoch, table.operationId)
      .where(sql`${table.placed} is null and ${table.status} <> 'reversed'`),
    check("deposits_amount_is_positive", sql`${table.amountStroops} > 0`),
    check(
      "deposits_credit_names_a_customer",
      sql`not ${table.credited} or (${table.customerRef} is not null and coalesce(${table.quarantineReason} = 'possibly_settled', true))`,
    ),
  ],
);
export type DepositRow = typeof deposits.$inferSelect;

const tallyColumns = {
  hour: moment().notNull(),
  outcome: text({ enum: OUTCOMES }).notNull(),
  deposits: bigint({ mode: "number" }).notNull(),
};

export const depositTallies = pgTable("deposit_tallies", tallyColumns, (table) => [
  primaryKey({ columns: [table.hour, table.outcome] }),
]);

/** Appended to by triggers on `deposits`, and moved into the tallies every few seconds. */
export const depositTallyChanges = pgTable("deposit_tally_changes", tallyColumns);
