import { and, desc, eq, getTableColumns, lt, sql } from "drizzle-orm";
import { inMs, when } from "../db/conditions.ts";
import { copyInto } from "../db/copy.ts";
import type { Database, Queryable, Transaction } from "../db/database.ts";
import { deliveryAttempts, events } from "../schema/outbox.ts";

export interface Attempt {
  startedAt: Date;
  durationMs: number;
  statusCode: number | null;
  error: string | null;
  /** The start of the body, kept for failures only. */
  response: string | null;
  retryAfter?: string;
}

const PRUNE_STEP = 10_000;

export function logAttempts(
  tx: Transaction,
  endpointId: string,
  made: { eventSeq: string | bigint | null; attempt: Attempt }[],
): Promise<void> {
  return copyInto(
    tx,
    deliveryAttempts,
    made,
    ({ eventSeq, attempt: { startedAt, durationMs, statusCode, error, response } }) => ({
      eventSeq,
      startedAt,
      durationMs,
      statusCode,
      endpointId,
      error,
      response,
    }),
  );
}

export type LoggedAttempt = typeof deliveryAttempts.$inferSelect & { eventId: string | null };

export const selectAttempts = (
  db: Queryable,
  filter: { endpointId?: string; eventId?: string; before?: bigint },
  limit: number,
): Promise<LoggedAttempt[]> =>
  db
    .select({
      ...getTableColumns(deliveryAttempts),
      eventId: sql<string | null>`(select id from ${events} where seq = event_seq)`,
    })
    .from(deliveryAttempts)
    .where(
      and(
        when(filter.endpointId, (value) => eq(deliveryAttempts.endpointId, value)),
        when(filter.eventId, (value) =>
          eq(deliveryAttempts.eventSeq, sql`(select seq from ${events} where id = ${value})`),
        ),
        when(filter.before, (value) => lt(deliveryAttempts.id, value)),
      ),
    )
    .orderBy(desc(deliveryAttempts.id))
    .limit(limit);

/** Deletes a step of old attempts, and says whether there may be more. Ids rise with time, so none needs an index. */
export async function pruneAttempts(db: Database, retentionMs: number): Promise<boolean> {
  const { rowCount } = await db.execute(sql`
    delete from delivery_attempts
    where id = any(array(select id from delivery_attempts order by id limit ${PRUNE_STEP}))
      and started_at < ${inMs(-retentionMs)}`);
  return (rowCount ?? 0) > PRUNE_STEP / 2;
}
