import { type SQL, sql } from "drizzle-orm";
import { inMs } from "../db/conditions.ts";
import { type Queryable, rowsOf } from "../db/database.ts";
import { BATCH_BITS } from "./outbox.ts";

/** Rows are counted up to these, so that health stays quick when millions are owed. */
const MAX_COUNTED_IN_ALL = 50_000;
const MAX_COUNTED_EACH = 10_000;
const MIN_COUNTED_EACH = 50;

export interface Backlog {
  id: string;
  owed: number;
  oldest_seconds: number;
  /** If not, counting stopped, and both figures are lower bounds. */
  is_exact: boolean;
}

export async function backlogsOf(db: Queryable, endpointIds: string[]): Promise<Backlog[]> {
  if (endpointIds.length === 0) return [];
  const share = Math.floor(MAX_COUNTED_IN_ALL / endpointIds.length);
  const limit = Math.max(MIN_COUNTED_EACH, Math.min(MAX_COUNTED_EACH, share));
  const sample = (order: SQL, rows: number): SQL =>
    sql`(select count(*)::integer as owed, min(event_seq) as seq from (
      select event_seq from deliveries where endpoint_id = endpoint.id
      order by due_at ${order}, event_seq ${order} limit (select ${rows}::integer)) sampled)`;
  // The oldest event is due first if it is untried, and last if it has been retried the most.
  return rowsOf(
    db,
    sql`select id, least(head.owed, ${limit}::integer) as owed, head.owed <= ${limit}::integer as is_exact,
        coalesce((select extract(epoch from now() - created_at)::integer from event_batches
          where id = least(head.seq, tail.seq) >> ${sql.raw(String(BATCH_BITS))}), 0) as oldest_seconds
      from unnest(${sql.param(endpointIds)}::text[]) endpoint(id),
        lateral ${sample(sql`asc`, limit + 1)} head, lateral ${sample(sql`desc`, MIN_COUNTED_EACH)} tail`,
  );
}

export interface FailingEndpoint extends Backlog {
  is_failing: boolean;
  failing_seconds: number;
  last_status_code: number | null;
  last_error: string | null;
}

/** Endpoints that are flagged, or that are owed events and have failed without a success for this long. */
export async function failingEndpoints(
  db: Queryable,
  forMs: number,
  limit: number,
): Promise<FailingEndpoint[]> {
  const failing = await rowsOf<Omit<FailingEndpoint, keyof Backlog> & { id: string }>(
    db,
    sql`select id, is_failing, coalesce(extract(epoch from now() - failures_since)::integer, 0) as failing_seconds,
        status_code as last_status_code, error as last_error
      from endpoints left join lateral (
        select status_code, error from delivery_attempts
        where endpoint_id = endpoints.id order by endpoint_id desc, delivery_attempts.id desc limit 1) attempt on true
      where deleted_at is null and (is_failing or failures_since <= ${inMs(-forMs)})
      order by id desc limit ${limit}`,
  );
  const ids = failing.map(({ id }) => id);
  const backlogs = new Map((await backlogsOf(db, ids)).map((backlog) => [backlog.id, backlog]));
  return failing.flatMap((endpoint) => {
    const backlog = backlogs.get(endpoint.id);
    return backlog && (endpoint.is_failing || backlog.owed > 0) ? { ...endpoint, ...backlog } : [];
  });
}
