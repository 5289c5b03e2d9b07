import { and, eq, gt, lt, sql } from "drizzle-orm";
import type { Database } from "./database.ts";
import { heartbeats } from "./schema/streams.ts";

export const HEARTBEAT_INTERVAL_MS = 2000;

/** An instance that has missed a few beats is taken for dead, and its streams pass to the others. */
const isAlive = gt(heartbeats.seenAt, sql`now() - interval '7 seconds'`);

export async function beat(db: Database, services: string[], instance: string): Promise<void> {
  await db
    .insert(heartbeats)
    .values(services.map((service) => ({ service, instance })))
    .onConflictDoUpdate({ target: [heartbeats.service, heartbeats.instance], set: { seenAt: sql`now()` } });
}

export async function signOff(db: Database, instance: string): Promise<void> {
  await db.delete(heartbeats).where(eq(heartbeats.instance, instance));
}

export async function liveInstances(db: Database, service: string): Promise<string[]> {
  const rows = await db
    .select({ instance: heartbeats.instance })
    .from(heartbeats)
    .where(and(eq(heartbeats.service, service), isAlive));
  return rows.map(({ instance }) => instance);
}

export interface ServicePulse {
  service: string;
  instances: number;
  silent_ms: number;
}

export const servicePulses = (db: Database): Promise<ServicePulse[]> =>
  db
    .select({
      service: heartbeats.service,
      instances: sql`count(*) filter (where ${isAlive})`.mapWith(Number),
      silent_ms: sql`round(extract(epoch from now() - max(${heartbeats.seenAt})) * 1000)`.mapWith(Number),
    })
    .from(heartbeats)
    .groupBy(heartbeats.service);

export async function forgetDeadInstances(db: Database): Promise<void> {
  await db.delete(heartbeats).where(lt(heartbeats.seenAt, sql`now() - interval '1 day'`));
}
