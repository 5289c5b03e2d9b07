import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  index,
  integer,
  jsonb,
  numeric,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
  uuid,
} from "drizzle-orm/pg-core";
import { ACTIVITY_TYPES } from "../../domain/trades/activity.ts";
import type { Mapping } from "../../domain/trades/mapping.ts";
import { closeTime, identifier } from "./columns.ts";
import { streams } from "./streams.ts";

export const contracts = pgTable("contracts", {
  streamId: integer()
    .primaryKey()
    .references(() => streams.id),
  mapping: jsonb().$type<Mapping>().notNull(),
  /** The read models hold every stored event up to this position, and readers see none past it. */
  foldedThrough: bigint({ mode: "bigint" }).notNull().default(sql`0`),
  /** The mapping has changed since the stored events were last read by it. */
  needsRebuild: boolean().notNull().default(false),
});

/** An address within one contract, in eight bytes, which makes an index a third of the size. */
export const partyKey = (address: SQLWrapper | string, streamId: SQLWrapper | number): SQL =>
  sql`hashtextextended(${address}, ${streamId})`;

/** Each event once. The columns from `type` on are its row in the activity feed, where it has one. */
export const contractEvents = pgTable(
  "contract_events",
  {
    id: uuid().primaryKey(),
    position: bigint({ mode: "bigint" }).notNull(),
    ledgerClosedAt: closeTime().notNull(),
    streamId: integer().notNull(),
    epoch: integer().notNull(),
    eventIndex: integer().notNull(),
    setsPrice: boolean().notNull(),
    type: text({ enum: ACTIVITY_TYPES }),
    creator: identifier(),
    actor: identifier(),
    recipient: identifier(),
    amount: numeric({ mode: "bigint" }),
    price: numeric({ mode: "bigint" }),
    feePaid: numeric({ mode: "bigint" }),
    txHash: identifier().notNull(),
    /** The first topic, by which events are filtered. */
    topic: identifier(),
    fault: text(),
    /** JSON as text, because jsonb cannot hold every string that a contract may emit. */
    topics: text(),
    value: text().notNull(),
    raw: text().notNull(),
  },
  (table) => {
    const series = [table.streamId, table.epoch] as const;
    const isActivity = sql`${table.type} is not null`;
    return [
      uniqueIndex("contract_events_by_position").on(...series, table.position, table.eventIndex),
      index("contract_events_by_time")
        .on(...series, table.ledgerClosedAt)
        .where(sql`${table.setsPrice}`),
      index("contract_events_by_topic").on(table.topic, ...series, table.position),
      index("contract_events_by_type")
        .on(table.type, ...series, table.position)
        .where(isActivity),
      index("contract_events_by_creator")
        .on(partyKey(table.creator, table.streamId), table.epoch, table.position)
        .where(isActivity),
      index("contract_events_by_actor")
        .on(partyKey(table.actor, table.streamId), table.epoch, table.position)
        .where(isActivity),
      index("contract_events_faulty")
        .on(...series)
        .where(sql`${table.fault} is not null`),
      index("contract_events_unseen")
        .on(table.creator, ...series)
        .where(sql`${table.type} = 'KEYS_MOVED_UNSEEN'`),
    ];
  },
);

/** Signed, so that folding is a plain sum. A balance below zero shows that history is missing. */
export const holdings = pgTable(
  "holdings",
  {
    streamId: integer().notNull(),
    owner: identifier().notNull(),
    creator: identifier().notNull(),
    balance: numeric({ mode: "bigint" }).notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.owner, table.creator, table.streamId] }),
    index("holdings_by_rank")
      .on(partyKey(table.creator, table.streamId), sql`(-${table.balance})`, table.owner)
      .where(sql`${table.balance} > 0`),
  ],
);

export const creators = pgTable(
  "creators",
  {
    streamId: integer().notNull(),
    creator: identifier().notNull(),
    currentPrice: numeric({ mode: "bigint" }),
    lastTradeAt: closeTime(),
    /** The sum of the positive balances, and how many there are of them and of the negative. */
    supply: numeric({ mode: "bigint" }).notNull(),
    holders: integer().notNull(),
    overdrawn: integer().notNull(),
    registrations: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.streamId, table.creator] })],
);
