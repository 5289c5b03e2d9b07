import { type Param, type SQL, sql } from "drizzle-orm";
import { type EventType, eventBody, type NewEvent } from "../../domain/events/event.ts";
import { anyOf } from "../db/conditions.ts";
import { copyInto } from "../db/copy.ts";
import { only, rowsOf, type Transaction } from "../db/database.ts";
import { events } from "../schema/outbox.ts";

export const BATCH_BITS = 20n;

export const firstSeqOf = (batchId: bigint): bigint => batchId << BATCH_BITS;

/** Who to wake once the transaction has committed. */
export interface WakeUp {
  endpoints: string[];
  firstEventId: string;
  count: number;
}

export const NOTHING_OWED: WakeUp = { endpoints: [], firstEventId: "", count: 0 };

/** Joins `endpoints` to the `events` that they subscribe to. An event of no stream passes the stream filters. */
export const subscribes: SQL = sql`
  endpoints.deleted_at is null
  and (endpoints.event_types is null or events.type = any(endpoints.event_types))
  and case
    when events.stream_id is null then not starts_with(events.id, 'evt_' || endpoints.id)
    when num_nonnulls(endpoints.wallet_id, endpoints.contract_id, endpoints.creator) = 0 then true
    when starts_with(events.type, 'deposit.') then events.stream_id = endpoints.wallet_id
    else num_nonnulls(endpoints.contract_id, endpoints.creator) > 0
      and coalesce(events.stream_id = endpoints.contract_id, true)
      and (endpoints.creator is null or events.creator = endpoints.creator)
  end`;

/** Writes events and the deliveries that they owe, in the transaction that causes them. */
export async function emit(tx: Transaction, newEvents: NewEvent[]): Promise<WakeUp> {
  if (!newEvents[0]) return NOTHING_OWED;
  if (newEvents.length >= 2 ** Number(BATCH_BITS)) throw new Error("too many events for one transaction");
  const batch = only(
    await rowsOf<{ id: string; has_endpoints: boolean }>(
      tx,
      sql`insert into event_batches default values
        returning id, exists (select from endpoints where deleted_at is null) as has_endpoints`,
    ),
  );
  const first = firstSeqOf(BigInt(batch.id));
  const timestamp = new Date().toISOString();
  await copyInto(tx, events, newEvents, (event, index) => ({
    seq: first + BigInt(index),
    streamId: event.streamId,
    id: event.id,
    type: event.type,
    creator: event.creator,
    body: eventBody(event, timestamp),
  }));
  if (!batch.has_endpoints) return NOTHING_OWED;
  const among = (read: (event: NewEvent) => unknown): Param =>
    sql.param([...new Set(newEvents.map((event) => read(event) ?? null))]);
  const streamIds = among(({ streamId }) => streamId);
  const owed = await rowsOf<{ endpoint_id: string }>(
    tx,
    // Candidates only spare comparing every event with every endpoint.
    sql`with candidates as materialized (
        select id, deleted_at, event_types, wallet_id, contract_id, creator from endpoints
        where deleted_at is null and coalesce(event_types && ${among(({ type }) => type)}::text[], true)
          and (num_nonnulls(wallet_id, contract_id, creator) = 0 or array_position(${streamIds}::integer[], null) > 0
            or wallet_id = any(${streamIds}::integer[])
            or case when creator is null then contract_id = any(${streamIds}::integer[])
              else creator = any(${among(({ creator }) => creator)}::text[]) end)
      ), owed as (
        insert into deliveries (event_seq, endpoint_id)
        select events.seq, endpoints.id from events join candidates endpoints on ${subscribes}
        where events.seq between ${first} and ${first + BigInt(newEvents.length - 1)}
        returning endpoint_id)
      select distinct endpoint_id from owed`,
  );
  return {
    endpoints: owed.map((row) => row.endpoint_id),
    firstEventId: newEvents[0].id,
    count: newEvents.length,
  };
}

/** Leaves out events that have been written before, as those of a row that was removed and is back. */
export async function unwritten(tx: Transaction, newEvents: NewEvent[]): Promise<NewEvent[]> {
  if (newEvents.length === 0) return newEvents;
  const written = await rowsOf<{ id: string }>(
    tx,
    sql`select id from events where id = ${anyOf(
      newEvents.map(({ id }) => id),
      "text",
    )}`,
  );
  const ids = new Set(written.map(({ id }) => id));
  return newEvents.filter(({ id }) => !ids.has(id));
}

/** Whether any endpoint takes a type of event from a contract, for whichever creator. */
export async function isSubscribedTo(tx: Transaction, type: EventType, streamId: number): Promise<boolean> {
  const subscribers = await rowsOf(
    tx,
    sql`select from endpoints, lateral (select ${type}::text as type, ${streamId}::integer as stream_id, '' as id, endpoints.creator) events
      where ${subscribes} limit 1`,
  );
  return subscribers.length > 0;
}
