import { and, eq, gt, lt, sql } from "drizzle-orm";
import type { Finding } from "../../platform/findings/finding.ts";
import { builtOnce, type Database } from "../db/database.ts";
import { heartbeats } from "../schema/streams.ts";

export const HEARTBEAT_INTERVAL_MS = 2000;

/** An instance that has missed a few beats is taken for dead, and its streams pass to the others. */
const isAlive = gt(heartbeats.seenAt, sql`now() - interval '7 seconds'`);

export async function beat(
  db: Database,
  services: string[],
  instance: string,
  findings: Finding[],
): Promise<void> {
  await db.execute(sql`insert into heartbeats (service, instance, findings)
    select unnest(${sql.param(services)}::text[]), ${instance}, ${JSON.stringify(findings)}::json
    on conflict (service, instance) do update set seen_at = now(), findings = excluded.findings`);
}

/** Once each, however many live processes report it. */
export async function reportedFindings(db: Database): Promise<Finding[]> {
  const rows = await db
    .select({ findings: heartbeats.findings })
    .from(heartbeats)
    .where(isAlive)
    .orderBy(heartbeats.instance);
  const all = rows.flatMap(({ findings }) => findings);
  return [...new Map(all.map((finding) => [`${finding.kind} ${finding.subject}`, finding])).values()];
}

export async function signOff(db: Database, instance: string): Promise<void> {
  await db.delete(heartbeats).where(eq(heartbeats.instance, instance));
}

const selectLive = builtOnce((db) =>
  db
    .select({ instance: heartbeats.instance })
    .from(heartbeats)
    .where(and(eq(heartbeats.service, sql.placeholder("service")), isAlive)),
);

export const liveInstances = async (db: Database, service: string): Promise<string[]> =>
  (await selectLive(db, { service })).map(({ instance }) => instance);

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
