import { sql } from "drizzle-orm";
import { inMs } from "../db/conditions.ts";
import { only, type Queryable, rowsOf, type Transaction } from "../db/database.ts";
import { type Delivery, isAmong, isSentTo, isStillClaimed } from "./deliveries.ts";

export type NextTry = { kind: "as_scheduled" } | { kind: "after"; waitMs: number } | { kind: "exhausted" };

export interface Failure {
  delivery: Delivery;
  claimedAt: Date;
  next: NextTry;
  retryAfterMs: number;
  /** For a 429 or 503: when to try again ahead of the schedule. */
  backoffMs: number | null;
}

export async function rescheduleFailed(
  tx: Transaction,
  endpointId: string,
  failures: Failure[],
): Promise<void> {
  if (failures.length === 0) return;
  const rows = failures.map(({ delivery, claimedAt, next, retryAfterMs, backoffMs }) => ({
    seq: delivery.eventSeq,
    claimed_at: claimedAt,
    kind: next.kind,
    wait_ms: next.kind === "after" ? next.waitMs : null,
    retry_after_ms: retryAfterMs,
    backoff_ms: backoffMs === null ? null : Math.max(backoffMs, retryAfterMs),
  }));
  const retryAfter = inMs(sql`f.retry_after_ms`);
  const scheduled = sql`greatest(coalesce(${inMs(sql`f.wait_ms`)}, scheduled_at), ${retryAfter})`;
  await tx.execute(sql`
    update deliveries set
      failures = failures + 1,
      retries_used = retries_used + (f.kind = 'after')::integer,
      throttles = throttles + (f.backoff_ms is not null)::integer,
      failed_early = f.kind = 'as_scheduled',
      first_failed_at = coalesce(first_failed_at, f.claimed_at),
      not_before = ${retryAfter},
      scheduled_at = ${scheduled},
      due_at = case when f.kind <> 'exhausted' then least(${scheduled}, ${inMs(sql`f.backoff_ms`)}) end
    from json_to_recordset(${JSON.stringify(rows)})
      as f(seq bigint, claimed_at timestamptz, kind text, wait_ms float8, retry_after_ms float8, backoff_ms float8)
    where event_seq = f.seq and ${isStillClaimed(
      endpointId,
      failures.map(({ delivery }) => delivery),
    )}`);
}

const BRING_FORWARD = {
  // One that has already failed ahead of its schedule is probably rejected for itself.
  untested: sql`due_at > now() and not failed_early`,
  all: sql`coalesce(due_at > now(), true)`,
};

/** Makes failed deliveries due now, or when their Retry-After ends. */
export async function bringForward(
  tx: Transaction,
  endpointId: string,
  which: keyof typeof BRING_FORWARD,
): Promise<void> {
  await tx.execute(sql`
    update deliveries set due_at = greatest(now(), not_before)${which === "all" ? sql`, throttles = 0` : sql``}
    where endpoint_id = ${endpointId} and failures > 0 and ${BRING_FORWARD[which]}`);
}

export async function restartSchedules(tx: Transaction, endpointId: string): Promise<void> {
  await tx.execute(sql`
    update deliveries set retries_used = 0, scheduled_at = null, first_failed_at = null, failed_early = false
    where endpoint_id = ${endpointId} and failures > 0`);
}

/** Whether this is the endpoint's only trouble, and other events were accepted while it was being refused. */
export async function isLoneReject(
  tx: Transaction,
  endpointId: string,
  delivery: Delivery,
  withinMs: number,
): Promise<boolean> {
  const rows = await rowsOf<{ lone: boolean }>(
    tx,
    sql`select exists (
        select from deliveries, endpoints where endpoints.id = ${endpointId} and ${isAmong(endpointId, [delivery])}
          and last_success_at >= greatest(first_failed_at, ${inMs(-withinMs)})
      ) and not exists (
        select from deliveries where endpoint_id = ${endpointId} and failures > 0 and event_seq <> ${delivery.eventSeq}
      ) as lone`,
  );
  return only(rows).lone;
}

/** How many events have begun to fail since the endpoint last accepted one, up to a limit. */
export async function countNewlyFailing(db: Queryable, endpointId: string, limit: number): Promise<number> {
  const failing = await rowsOf(
    db,
    sql`select from deliveries where endpoint_id = ${endpointId} and failures > 0
      and first_failed_at > (select last_success_at from endpoints where id = ${endpointId}) limit ${limit}`,
  );
  return failing.length;
}

/** Nothing owed is ever given up: what has run out of retries is tried once a day. */
export async function reviveExhausted(db: Queryable): Promise<void> {
  await db.execute(
    sql`update deliveries set due_at = now() where due_at is null and scheduled_at < now() - interval '1 day'`,
  );
}

export const countExhausted = (db: Queryable): Promise<{ id: string; deliveries: number }[]> =>
  rowsOf(
    db,
    sql`select endpoint_id as id, count(*)::integer as deliveries from deliveries
      where due_at is null and endpoint_id in (select id from endpoints where ${isSentTo}) group by 1 order by 1`,
  );
