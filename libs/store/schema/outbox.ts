import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  index,
  integer,
  pgTable,
  primaryKey,
  real,
  text,
  uniqueIndex,
  uuid,
} from "drizzle-orm/pg-core";
import { bytes, identifier, moment } from "./columns.ts";
import { streams } from "./streams.ts";

/** The events of one transaction. A batch gets its place in the feed only after it has committed. */
export const eventBatches = pgTable(
  "event_batches",
  {
    id: bigint({ mode: "bigint" }).primaryKey().generatedAlwaysAsIdentity(),
    feedPosition: bigint({ mode: "bigint" }),
    /** Random, so that a cursor from before a restore does not match a later batch in the same place. */
    feedMark: uuid(),
    createdAt: moment().notNull().defaultNow(),
  },
  (table) => [
    uniqueIndex("event_batches_in_feed").on(table.feedPosition).where(sql`${table.feedPosition} is not null`),
    index("event_batches_unplaced").on(table.id).where(sql`${table.feedPosition} is null`),
    index("event_batches_by_time").on(table.createdAt),
  ],
);

export const events = pgTable("events", {
  /** The batch's id in the high bits, and the place within it in the low 20. */
  seq: bigint({ mode: "bigint" }).primaryKey(),
  streamId: integer(),
  id: identifier().notNull().unique(),
  type: text().notNull(),
  creator: text(),
  /** The exact bytes that are signed and sent. */
  body: text().notNull(),
});

export const endpoints = pgTable("endpoints", {
  id: identifier().primaryKey(),
  url: text().notNull(),
  /** Null takes every type. */
  eventTypes: text().array(),
  walletId: integer().references(() => streams.id),
  contractId: integer().references(() => streams.id),
  creator: text(),
  secret: bytes().notNull(),
  previousSecret: bytes(),
  previousSecretUntil: moment(),
  /** Extra request headers, encrypted as the secrets are. */
  headers: bytes(),
  isFailing: boolean().notNull().default(false),
  /** When the current run of failures began. Any success ends it. */
  failuresSince: moment(),
  probeAt: moment(),
  lastSuccessAt: moment(),
  lastAcceptedSeq: bigint({ mode: "bigint" }),
  /** Deliveries due by this time are the backlog of an outage, and go at a capped rate. */
  backlogThrough: moment(),
  /** Requests a second, since the receiver answered 429 or 503. */
  rateLimit: real(),
  /** The allowance under those two rates has been spent up to this time. */
  pacedThrough: moment(),
  createdAt: moment().notNull().defaultNow(),
  deletedAt: moment(),
});
export type Endpoint = typeof endpoints.$inferSelect;

/** What is still owed. A delivered row is deleted, and lives on in `delivery_attempts`. */
export const deliveries = pgTable(
  "deliveries",
  {
    eventSeq: bigint({ mode: "bigint" }).notNull(),
    /** When it is next claimed. Null once its retries are exhausted. */
    dueAt: moment().defaultNow(),
    /** When the schedule wants it. A failure before then is a probe's, and costs no retry. */
    scheduledAt: moment(),
    /** The end of a claim's lease or of a Retry-After: nothing brings it forward past this. */
    notBefore: moment(),
    firstFailedAt: moment(),
    failures: integer().notNull().default(0),
    retriesUsed: integer().notNull().default(0),
    /** Answers of 429 or 503 since the receiver was last down. */
    throttles: integer().notNull().default(0),
    failedEarly: boolean().notNull().default(false),
    endpointId: identifier().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.eventSeq, table.endpointId] }),
    index("deliveries_due").on(table.endpointId, table.dueAt, table.eventSeq),
    index("deliveries_exhausted").on(table.endpointId).where(sql`${table.dueAt} is null`),
    index("deliveries_failed").on(table.endpointId).where(sql`${table.failures} > 0`),
  ],
);

export const deliveryAttempts = pgTable(
  "delivery_attempts",
  {
    id: bigint({ mode: "bigint" }).primaryKey().generatedAlwaysAsIdentity(),
    /** Null for a test, which is not an event. */
    eventSeq: bigint({ mode: "bigint" }),
    startedAt: moment().notNull(),
    durationMs: integer().notNull(),
    statusCode: integer(),
    endpointId: identifier().notNull(),
    error: text(),
    response: text(),
  },
  (table) => [
    index("delivery_attempts_by_endpoint").on(table.endpointId, table.id),
    index("delivery_attempts_by_event").on(table.eventSeq),
  ],
);
