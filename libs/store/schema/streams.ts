import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  check,
  index,
  integer,
  jsonb,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
} from "drizzle-orm/pg-core";
import { identifier, moment, spanSet } from "../columns.ts";

/** One row: the network that this database belongs to. */
export const installation = pgTable(
  "installation",
  {
    id: boolean().primaryKey().default(true),
    passphrase: text().notNull(),
    /** Goes up when the network is reset, since TOIDs then recur. */
    epoch: integer().notNull().default(1),
    tipLedger: integer(),
    tipSeenAt: moment(),
    restoredThroughTime: moment(),
    restoredThroughLedger: integer(),
  },
  (table) => [check("installation_has_one_row", sql`${table.id}`)],
);

export const newGeneration = sql`substr(gen_random_uuid()::text, 1, 8)`;

/** One wallet's payments or one contract's events. `libs/streams/progress.ts` explains the sets. */
export const streams = pgTable("streams", {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  address: identifier().notNull().unique(),
  kind: text({ enum: ["wallet", "contract"] }).notNull(),
  /** Replaced by a rewind, so that jobs read before it cannot commit. Random, so a restore reuses none. */
  generation: text().notNull().default(newGeneration),
  epoch: integer().notNull(),
  start: bigint({ mode: "bigint" }).notNull(),
  covered: spanSet().notNull().default(sql`'{}'`),
  gaps: spanSet().notNull().default(sql`'{}'`),
  quiet: spanSet().notNull().default(sql`'{}'`),
  paused: boolean().notNull().default(false),
  haltReason: text(),
  advancedAt: moment().notNull().defaultNow(),
  createdAt: moment().notNull().defaultNow(),
});
export type Stream = typeof streams.$inferSelect;

export const deadLetters = pgTable(
  "dead_letters",
  {
    id: bigint({ mode: "bigint" }).primaryKey().generatedAlwaysAsIdentity(),
    streamId: integer()
      .notNull()
      .references(() => streams.id),
    epoch: integer().notNull(),
    position: bigint({ mode: "bigint" }).notNull(),
    kind: text({ enum: ["unreadable", "conflict"] }).notNull(),
    cause: text().notNull(),
    provider: text().notNull(),
    raw: text().notNull(),
    /** Of the position and raw form, so that reading a bad record again adds no row. */
    digest: text().notNull(),
    createdAt: moment().notNull().defaultNow(),
    resolvedAt: moment(),
  },
  (table) => [
    uniqueIndex("dead_letters_once").on(table.streamId, table.epoch, table.digest),
    index("dead_letters_open").on(table.position, table.streamId).where(sql`${table.resolvedAt} is null`),
  ],
);

export const heartbeats = pgTable(
  "heartbeats",
  { service: text().notNull(), instance: text().notNull(), seenAt: moment().notNull().defaultNow() },
  (table) => [primaryKey({ columns: [table.service, table.instance] })],
);

export const auditLog = pgTable(
  "audit_log",
  {
    id: bigint({ mode: "bigint" }).primaryKey().generatedAlwaysAsIdentity(),
    at: moment().notNull().defaultNow(),
    actor: text().notNull(),
    action: text().notNull(),
    subject: identifier().notNull(),
    detail: jsonb().$type<Record<string, unknown>>().notNull(),
  },
  (table) => [index("audit_log_by_subject").on(table.subject, table.id)],
);
