import { type SQL, sql } from "drizzle-orm";
import { arrayOf, inMs, rowByKey } from "../db/conditions.ts";
import { only, type Queryable, rowsOf, type Transaction } from "../db/database.ts";

export interface Delivery {
  eventSeq: string;
  eventId: string;
  body: string;
  retriesUsed: number;
  throttles: number;
  /** Claimed before the schedule wanted it. */
  isEarly: boolean;
  /** When the claim's lease ends, to the microsecond, which also tells one claim from another. */
  lease: string;
}

/** Reads one row for each, however long the endpoint's backlog and however many endpoints an event is owed to. */
export function isAmong(endpointId: string, deliveries: Pick<Delivery, "eventSeq">[]): SQL {
  const seqs = arrayOf(`{${deliveries.map(({ eventSeq }) => eventSeq).join()}}`, "bigint");
  return sql`deliveries.ctid = any(array(select found.ctid from unnest(${seqs}) wanted,
    lateral ${rowByKey("deliveries", ["event_seq", "endpoint_id"], [sql`wanted`, sql`${endpointId}::text`])}))`;
}

/**
 * Still under the claim that they were sent by. An answer that outlives its claim changes nothing:
 * after a restore or a failover, the same `event_seq` may belong to another event.
 */
export const isStillClaimed = (endpointId: string, deliveries: Delivery[]): SQL =>
  sql`${isAmong(endpointId, deliveries)}
    and not_before = any(${sql.param([...new Set(deliveries.map(({ lease }) => lease))])}::timestamptz[])`;

/** A claim is a lease: if its holder dies, the rows simply fall due again. */
const claim = (db: Queryable, leaseMs: number, chosen: SQL): Promise<Delivery[]> =>
  rowsOf(
    db,
    sql`with claimed as (
        update deliveries set due_at = ${inMs(leaseMs)}, not_before = ${inMs(leaseMs)}
        where ctid = any(array(${chosen}))
        returning event_seq, retries_used, throttles, scheduled_at, not_before)
      select event_seq as "eventSeq", event.id as "eventId", event.body, retries_used as "retriesUsed", throttles,
        coalesce(scheduled_at > now(), false) as "isEarly", not_before::text as lease
      from claimed, lateral (select id, body from events where seq = event_seq limit 1) event
      order by event_seq`,
  );

/** Claims the longest due of an outage's backlog, or of everything else. */
export function claimDue(
  db: Queryable,
  endpointId: string,
  part: "backlog" | "current",
  limit: number,
  leaseMs: number,
): Promise<Delivery[]> {
  const border = sql`(select coalesce(backlog_through, '-infinity') from endpoints where id = ${endpointId} and not is_failing)`;
  const isDue = part === "backlog" ? sql`due_at <= ${border}` : sql`due_at > ${border} and due_at <= now()`;
  // A limit that the planner cannot see makes it walk the index, however stale the statistics of this busy table.
  return claim(
    db,
    leaseMs,
    sql`select ctid from deliveries where endpoint_id = ${endpointId} and ${isDue}
      order by due_at, event_seq limit (select ${limit}::integer) for update skip locked`,
  );
}

/** Claims one delivery whether it is due or not. Taking the least failed gets past one that is always rejected. */
export const claimProbe = (tx: Transaction, endpointId: string, leaseMs: number): Promise<Delivery[]> =>
  claim(
    tx,
    leaseMs,
    sql`select ctid from (
        select ctid, failures, event_seq from deliveries
        where endpoint_id = ${endpointId} and coalesce(not_before <= now(), true)
        order by due_at limit (select 100)) candidates
      order by failures, event_seq limit 1`,
  );

export async function releaseDeliveries(
  db: Queryable,
  endpointId: string,
  unsent: Delivery[],
): Promise<void> {
  if (unsent.length === 0) return;
  await db.execute(
    sql`update deliveries set due_at = now(), not_before = null where ${isStillClaimed(endpointId, unsent)}`,
  );
}

export async function deleteDelivered(
  tx: Transaction,
  endpointId: string,
  delivered: Delivery[],
): Promise<void> {
  if (delivered.length > 0)
    await tx.execute(sql`delete from deliveries where ${isStillClaimed(endpointId, delivered)}`);
}

/** Endpoints with work due within a time, and how long until it is. A flagged one gets only probes. */
export const endpointsDue = (db: Queryable, withinMs: number): Promise<{ id: string; inMs: number }[]> =>
  rowsOf(
    db,
    sql`select id, (extract(epoch from due - now()) * 1000)::float8 as "inMs"
      from endpoints, least(probe_at, case when not is_failing then
        (select due_at from deliveries where endpoint_id = endpoints.id order by due_at limit 1) end) due
      where deleted_at is null and due <= ${inMs(withinMs)}`,
  );

const ORPHANS_STEP = 10_000;

/**
 * A commit that overlaps an endpoint's deletion leaves deliveries to it, since `emit` takes no lock.
 * Readers skip them until this removes them. Returns whether there may be more.
 */
export async function deleteOrphans(db: Queryable): Promise<boolean> {
  const { rowCount } = await db.execute(sql`delete from deliveries where ctid = any(array(
    select orphan.ctid from endpoints, lateral (
      select ctid from deliveries where endpoint_id = endpoints.id
      order by due_at limit (select ${ORPHANS_STEP}::integer)) orphan
    where deleted_at is not null limit ${ORPHANS_STEP}))`);
  return rowCount === ORPHANS_STEP;
}

/** Of a row of `endpoints`: it gets more than probes. */
export const isSentTo: SQL = sql`not is_failing and deleted_at is null`;

const MAX_COUNTED = 10_000;

/** Counting stops at a limit, so that it stays quick in a long outage. */
export async function countDue(
  db: Queryable,
): Promise<{ count: number; oldestSeconds: number; limit: number }> {
  const due = (limit: number): SQL =>
    sql`(select due_at from deliveries where endpoint_id = endpoints.id and due_at <= now() order by due_at limit (select ${limit}::integer)) due`;
  const rows = await rowsOf<{ count: number; oldestSeconds: number }>(
    db,
    sql`select (select count(*)::integer from (select from endpoints, lateral ${due(MAX_COUNTED)} where ${isSentTo} limit ${MAX_COUNTED}) counted) as count,
      (select coalesce(extract(epoch from now() - min(due_at)), 0)::float8 from endpoints, lateral ${due(1)} where ${isSentTo}) as "oldestSeconds"`,
  );
  return { ...only(rows), limit: MAX_COUNTED };
}
