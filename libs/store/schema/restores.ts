import { sql } from "drizzle-orm";
import { bigint, boolean, check, integer, jsonb, pgTable, text } from "drizzle-orm/pg-core";
import type { WalletPolicy } from "../../domain/deposits/attribution.ts";
import { moment } from "./columns.ts";

/** Each time that the database went back. The newest one's mark is also in `installation`. */
export const restores = pgTable("restores", {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  at: moment().notNull().defaultNow(),
  epoch: integer().notNull(),
  restoredThroughTime: moment().notNull(),
  restoredThroughLedger: integer(),
  /** Set if Landfall noticed it by itself. */
  cause: text(),
  /** Each wallet's settings as they were restored, by stream id. */
  walletRules: jsonb().$type<Record<string, Omit<WalletPolicy, "account">>>().notNull(),
});

/** One row, counted up after acts and every few seconds. A database that has lost commits shows a lower count than was seen. */
export const writeCounter = pgTable(
  "write_counter",
  {
    id: boolean().primaryKey().default(true),
    count: bigint({ mode: "number" }).notNull(),
    /** Postgres starts a new one when a replica is promoted or a backup recovered. */
    timeline: text(),
  },
  (table) => [check("write_counter_has_one_row", sql`${table.id}`)],
);
