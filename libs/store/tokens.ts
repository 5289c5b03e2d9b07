import { and, desc, eq, isNull, lt, sql } from "drizzle-orm";
import { when } from "./conditions.ts";
import type { Queryable, Transaction } from "./database.ts";
import { type Token, tokens } from "./schema/access.ts";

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
      .where(and(eq(tokens.digest, digest), isNull(tokens.revokedAt)))
  )[0];

export const markRevoked = async (tx: Transaction, name: string): Promise<Token | undefined> =>
  (
    await tx
      .update(tokens)
      .set({ revokedAt: sql`coalesce(revoked_at, now())` })
      .where(eq(tokens.name, name))
      .returning()
  )[0];

export const selectTokens = (db: Queryable, before: bigint | undefined, limit: number): Promise<Token[]> =>
  db
    .select()
    .from(tokens)
    .where(when(before, (id) => lt(tokens.id, id)))
    .orderBy(desc(tokens.id))
    .limit(limit);
