import { sql } from "drizzle-orm";
import type { RestoreMark } from "../deposits/restore.ts";
import { refuseField } from "../input/refusal.ts";
import { type Database, only, type Queryable, type Transaction } from "./database.ts";
import { installation } from "./schema/streams.ts";

export const readInstallation = async (
  db: Queryable,
): Promise<typeof installation.$inferSelect | undefined> => (await db.select().from(installation))[0];

export const requireInstallation = async (db: Queryable): Promise<typeof installation.$inferSelect> =>
  only(await db.select().from(installation));

/** Ties an empty database to a network, and refuses any other network afterwards. */
export async function bindNetwork(db: Database, passphrase: string): Promise<void> {
  await db.insert(installation).values({ passphrase }).onConflictDoNothing();
  const bound = await requireInstallation(db);
  if (bound.passphrase !== passphrase) {
    throw refuseField("STELLAR_NETWORK", `is "${passphrase}", but the database holds "${bound.passphrase}"`);
  }
}

export async function recordTip(db: Database, tipLedger: number): Promise<void> {
  await db.update(installation).set({ tipLedger, tipSeenAt: sql`now()` });
}

export async function markRestored(tx: Transaction, mark: RestoreMark): Promise<void> {
  await tx.update(installation).set(mark);
}
