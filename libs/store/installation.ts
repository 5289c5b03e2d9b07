import { sql } from "drizzle-orm";
import type { Settings } from "../config/settings.ts";
import { Refusal, refuseField } from "../input/refusal.ts";
import { builtOnce, type Database, only, type Queryable, type Transaction } from "./database.ts";
import { installation } from "./schema/streams.ts";

export type Installation = typeof installation.$inferSelect;

export const currentEpoch = sql`(select epoch from installation)`;

const selectInstallation = builtOnce((db) => db.select().from(installation));

export const readInstallation = async (db: Queryable): Promise<Installation | undefined> =>
  (await selectInstallation(db))[0];

export const requireInstallation = async (db: Queryable): Promise<Installation> =>
  only(await selectInstallation(db));

/** What keeps this installation's queues apart from others' in one Redis. */
export async function queuePrefix(db: Database, { QUEUE_PREFIX }: Settings): Promise<string> {
  if (QUEUE_PREFIX) return QUEUE_PREFIX;
  const uid = (await readInstallation(db))?.uid;
  if (!uid) throw new Refusal("unavailable", "There are no queues until a service has started.");
  return `landfall-${uid}`;
}

/** Ties an empty database to a network, and refuses any other network afterwards. */
export async function bindNetwork(db: Database, passphrase: string): Promise<void> {
  await db.insert(installation).values({ passphrase }).onConflictDoNothing();
  const bound = await requireInstallation(db);
  if (bound.passphrase !== passphrase) {
    throw refuseField("STELLAR_NETWORK", `is "${passphrase}", but the database holds "${bound.passphrase}"`);
  }
}

const updateTip = builtOnce((db) =>
  db.update(installation).set({ tipLedger: sql`${sql.placeholder("ledger")}`, tipSeenAt: sql`now()` }),
);

export async function recordTip(db: Database, ledger: number): Promise<void> {
  await updateTip(db, { ledger });
}

const selectForChange = builtOnce((db) => db.select().from(installation).for("no key update"));

/** Whoever changes the record of history takes this first, so that such changes take turns. */
export const lockInstallation = async (tx: Transaction): Promise<Installation> =>
  only(await selectForChange(tx));

export async function updateInstallation(db: Queryable, changes: Partial<Installation>): Promise<void> {
  await db.update(installation).set(changes);
}
