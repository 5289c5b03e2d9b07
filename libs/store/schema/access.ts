import { bigint, pgTable, text } from "drizzle-orm/pg-core";
import { ROLES } from "../../platform/access/roles.ts";
import { identifier, moment } from "./columns.ts";

/** A name is never used again, so that the audit trail stays unambiguous. */
export const tokens = pgTable("tokens", {
  id: bigint({ mode: "bigint" }).primaryKey().generatedAlwaysAsIdentity(),
  name: identifier().notNull().unique(),
  role: text({ enum: ROLES }).notNull(),
  /** SHA-256 is enough, since a token is 256 random bits. */
  digest: identifier().notNull().unique(),
  createdAt: moment().notNull().defaultNow(),
  revokedAt: moment(),
  /** By a restore, which may have undone its revocation. */
  suspendedAt: moment(),
});
export type Token = typeof tokens.$inferSelect;
