import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  check,
  index,
  integer,
  json,
  jsonb,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
  uuid,
} from "drizzle-orm/pg-core";
import { STREAM_KINDS } from "../../domain/ranges/kind.ts";
import { TRUSTED, type Trust } from "../../domain/trust/trust.ts";
import type { Finding } from "../../platform/findings/finding.ts";
import { identifier, moment, spanSet } from "./columns.ts";

/** One row: the network that this database belongs to. */
export const installation = pgTable(
  "installation",
  {
    id: boolean().primaryKey().default(true),
    /** Tells this installation's keys from others in a shared Redis. */
    uid: uuid().notNull().defaultRandom(),
    passphrase: text().notNull(),
    /** Goes up when the network is reset, since TOIDs then recur. */
    epoch: integer().notNull().default(1),
    tipLedger: integer(),
    tipSeenAt: moment(),
    trust: jsonb().$type<Trust>().notNull().default(TRUSTED),
    /** How far the idle wallets are covered and quiet. `libs/store/streams/progress.ts` explains. */
    idleThrough: bigint({ mode: "bigint" }).notNull().default(sql`0`),
    idleQuietThrough: bigint({ mode: "bigint" }).notNull().default(sql`0`),
    idleAdvancedAt: moment(),
    restoredThroughTime: moment(),
    restoredThroughLedger: integer(),
  },
  (table) => [check("installation_has_one_row", sql`${table.id}`)],
);

export const newGeneration = sql`substr(gen_random_uuid()::text, 1, 8)`;

/** One wallet's payments or one contract's events. `libs/domain/ranges/progress.ts` explains the sets. */
export const streams = pgTable("streams", {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  address: identifier().notNull().unique(),
  kind: text({ enum: STREAM_KINDS }).notNull(),
  /** Replaced by a rewind, so that jobs read before it cannot commit. Random, so a restore reuses none. */
  generation: text().notNull().default(newGeneration),
  epoch: integer().notNull(),
  start: bigint({ mode: "bigint" }).notNull(),
  covered: spanSet().notNull().default(sql`'{}'`),
  gaps: spanSet().notNull().default(sql`'{}'`),
  quiet: spanSet().notNull().default(sql`'{}'`),
  /** Gaps that an operator gave up on. They are part of `covered`. */
  acceptedGaps: spanSet().notNull().default(sql`'{}'`),
  /** History that an earlier start added, and that another system may have credited. */
  beforeStart: spanSet().notNull().default(sql`'{}'`),
  /** What an operator may have settled by hand: accepted gaps, and the gaps and dead letters open at a restore. */
  settledByHand: spanSet().notNull().default(sql`'{}'`),
  paused: boolean().notNull().default(false),
  /** Set while the wallet is idle: it is also covered from here to the installation's `idle_through`. */
  idleAfter: bigint({ mode: "bigint" }),
  /** When the present backlog was found and how many ledgers it had, for the time left. */
  backlogSince: moment(),
  backlogLedgers: integer(),
  /** The verifier's last turn at this stream, and the position that each pass of the trailing check has reached. */
  recheckedAt: moment().notNull().defaultNow(),
  rechecked: bigint({ mode: "bigint" }).array().notNull().default(sql`'{}'`),
  advancedAt: moment().notNull().defaultNow(),
  createdAt: moment().notNull().defaultNow(),
});
export type Stream = Omit<typeof streams.$inferSelect, "idleAfter"> & { haltReason: string | null };

export const deadLetters = pgTable(
  "dead_letters",
  {
    id: bigint({ mode: "bigint" }).primaryKey().generatedAlwaysAsIdentity(),
    streamId: integer()
      .notNull()
      .references(() => streams.id),
    epoch: integer().notNull(),
    position: bigint({ mode: "bigint" }).notNull(),
    /** Set where the record had no position of its own, and lies between this and the next one's. */
    after: bigint({ mode: "bigint" }),
    kind: text({ enum: ["unreadable", "conflict"] }).notNull(),
    cause: text().notNull(),
    provider: text().notNull(),
    raw: text().notNull(),
    /** Of the position and raw form, so that reading a bad record again adds no row. */
    digest: text().notNull(),
    createdAt: moment().notNull().defaultNow(),
    resolvedAt: moment(),
    /** Closed by an operator, so that meeting the record again does not open it. */
    dismissed: boolean().notNull().default(false),
  },
  (table) => [
    uniqueIndex("dead_letters_once").on(table.streamId, table.epoch, table.digest),
    index("dead_letters_dismissed").on(table.streamId).where(sql`${table.dismissed}`),
    index("dead_letters_open").on(table.position, table.streamId).where(sql`${table.resolvedAt} is null`),
  ],
);

export const heartbeats = pgTable(
  "heartbeats",
  {
    service: text().notNull(),
    instance: text().notNull(),
    seenAt: moment().notNull().defaultNow(),
    findings: json().$type<Finding[]>().notNull().default([]),
  },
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
