import { and, desc, eq, isNull, lt, sql } from "drizzle-orm";
import { when } from "../db/conditions.ts";
import type { Queryable, Transaction } from "../db/database.ts";
import { type Token, tokens } from "../schema/access.ts";

export const insertToken = async (
  tx: Transaction,
  values: typeof tokens.$inferInsert,
): Promise<Token | undefined> =>
  (await tx.insert(tokens).values(values).onConflictDoNothing().returning())[0];

export const findLiveToken = async (db: Queryable, digest: string): Promise<Token | undefined> =>
  (
    await db
      .select()
      .from(tokens)
      .where(and(eq(tokens.digest, digest), isNull(tokens.revokedAt), isNull(tokens.suspendedAt)))
  )[0];

export const markRevoked = async (tx: Transaction, name: string): Promise<Token | undefined> =>
  (
    await tx
      .update(tokens)
      .set({ revokedAt: sql`coalesce(revoked_at, now())` })
      .where(eq(tokens.name, name))
      .returning()
  )[0];

/** Returns how many there are. */
export const suspendTokens = async (tx: Transaction): Promise<number> =>
  (
    await tx
      .update(tokens)
      .set({ suspendedAt: sql`coalesce(suspended_at, now())` })
      .where(isNull(tokens.revokedAt))
  ).rowCount ?? 0;

export const markKept = async (tx: Transaction, name: string): Promise<Token | undefined> =>
  (await tx.update(tokens).set({ suspendedAt: null }).where(eq(tokens.name, name)).returning())[0];

export const selectTokens = (db: Queryable, before: bigint | undefined, limit: number): Promise<Token[]> =>
  db
    .select()
    .from(tokens)
    .where(when(before, (id) => lt(tokens.id, id)))
    .orderBy(desc(tokens.id))
    .limit(limit);
