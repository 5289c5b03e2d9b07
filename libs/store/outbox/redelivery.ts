import { and, type SQL, sql } from "drizzle-orm";
import { type Queryable, rowsOf, type Transaction } from "../db/database.ts";
import { BATCH_BITS, subscribes } from "./outbox.ts";

/** Which events to send again. Every part that is given narrows it. */
export interface EventSelection {
  eventId?: string;
  /** The events written together with this one. */
  batchOf?: string;
  /** Every event about these deposits or contract events. */
  subjects?: string[];
  endpointId?: string;
  since?: Date;
  until?: Date;
  failedOnly?: boolean;
}

export interface Owed {
  endpointId: string;
  deliveries: number;
  isFailing: boolean;
}

const bits = sql.raw(String(BATCH_BITS));

/** Joins `events` to an id's prefix, which is how an event names its subject. */
const isAbout = (subject: SQL): SQL =>
  sql`events.id > 'evt_' || ${subject} || '_' and events.id < 'evt_' || ${subject} || '\`'`;

function chosenEvents({ eventId, batchOf, subjects, since, until }: EventSelection): SQL {
  if (eventId !== undefined) return sql`(select * from events where id = ${eventId}) events`;
  // The offset keeps the planner from joining events to endpoints first, as it takes each subject for a ninth of them.
  if (subjects)
    return sql`(select events.* from unnest(${sql.param(subjects)}::text[]) subject,
      lateral (select * from events where ${isAbout(sql`subject`)} offset 0) events offset 0) events`;
  const batches = and(
    batchOf === undefined
      ? undefined
      : sql`batch.id = (select seq >> ${bits} from events where id = ${batchOf})`,
    since && sql`batch.created_at >= ${since}`,
    until && sql`batch.created_at < ${until}`,
  );
  if (!batches) return sql`events`;
  return sql`(select events.* from event_batches batch
    join events on seq >= batch.id << ${bits} and seq < (batch.id + 1) << ${bits} where ${batches}) events`;
}

/** Old credits would be news to an endpoint added since, whose books may already hold them some other way. */
const wasOwedBefore = sql`(
  endpoints.created_at <= (select created_at from event_batches where id = events.seq >> ${bits})
  or exists (select from deliveries where event_seq = events.seq and endpoint_id = endpoints.id)
  or exists (select from delivery_attempts where event_seq = events.seq and endpoint_id = endpoints.id))`;

function chosenPairs(selection: EventSelection): SQL {
  const { endpointId, failedOnly } = selection;
  const isChosenEndpoint = endpointId === undefined ? wasOwedBefore : sql`endpoints.id = ${endpointId}`;
  const isOwed = failedOnly
    ? sql`endpoints.deleted_at is null
        and (events.seq, endpoints.id) in (select event_seq, endpoint_id from deliveries where failures > 0)`
    : subscribes;
  return sql`select events.seq as event_seq, endpoints.id as endpoint_id
    from ${chosenEvents(selection)} join endpoints on ${isOwed} where ${isChosenEndpoint}`;
}

const tally = sql`select endpoint_id as "endpointId", count(*)::integer as deliveries,
  (select is_failing from endpoints where id = endpoint_id) as "isFailing" from pairs group by endpoint_id order by endpoint_id`;

export const countRedeliveries = (db: Queryable, selection: EventSelection): Promise<Owed[]> =>
  rowsOf(db, sql`with pairs as (${chosenPairs(selection)}) ${tally}`);

/** Owes the events again, under their own ids and on a fresh schedule. */
export const oweAgain = (tx: Transaction, selection: EventSelection): Promise<Owed[]> =>
  rowsOf(
    tx,
    sql`with pairs as (
        insert into deliveries (event_seq, endpoint_id) ${chosenPairs(selection)}
        on conflict (event_seq, endpoint_id) do update set due_at = now(), scheduled_at = null, not_before = null,
          first_failed_at = null, retries_used = 0, throttles = 0, failed_early = false
        returning endpoint_id) ${tally}`,
  );

export const hasEvents = async (db: Queryable, selection: EventSelection): Promise<boolean> =>
  (await rowsOf(db, sql`select from ${chosenEvents(selection)} limit 1`)).length > 0;

/** A deposit's or contract event's webhook events, with the endpoints that each is still owed to. */
export const eventsAbout = (
  db: Queryable,
  subject: string,
): Promise<
  { id: string; type: string; body: string; owed: { endpoint_id: string; due_at: string | null }[] }[]
> =>
  // The sum keeps the planner from walking the primary key for the order.
  rowsOf(
    db,
    sql`select id, type, body, coalesce((select json_agg(owed) from (select endpoint_id, due_at from deliveries
        join endpoints on endpoints.id = endpoint_id where event_seq = seq and deleted_at is null) owed), '[]') as owed
      from events where ${isAbout(sql`${subject}::text`)} order by seq + 0`,
  );
