import { integer, pgTable, primaryKey, text } from "drizzle-orm/pg-core";
import { moment } from "./columns.ts";

/** Ledger hashes, each taken before anything was read up to it. All of them lie on one chain. */
export const checkpoints = pgTable("checkpoints", {
  sequence: integer().primaryKey(),
  hash: text().notNull(),
  closedAt: moment().notNull(),
  provider: text().notNull(),
  takenAt: moment().notNull().defaultNow(),
});
export type Checkpoint = typeof checkpoints.$inferSelect;

/** What the verifier has found about stored deposits, written down for health. */
export const alarms = pgTable(
  "alarms",
  {
    kind: text({ enum: ["not_on_chain"] }).notNull(),
    subject: text().notNull(),
    message: text().notNull(),
    raisedAt: moment().notNull().defaultNow(),
  },
  (table) => [primaryKey({ columns: [table.kind, table.subject] })],
);
