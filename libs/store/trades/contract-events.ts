import { and, asc, between, getTableColumns, inArray, or, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Span } from "../../domain/ranges/spans.ts";
import { type Activity, setsPrice } from "../../domain/trades/activity.ts";
import { topicText } from "../../domain/trades/contract-event.ts";
import type { Interpretation } from "../../domain/trades/interpret.ts";
import type { SeenEvent } from "../../domain/trades/views.ts";
import { anyOf } from "../db/conditions.ts";
import { copyInto } from "../db/copy.ts";
import type { Queryable, Transaction } from "../db/database.ts";
import { plainId } from "../schema/columns.ts";
import type { Stream } from "../schema/streams.ts";
import { contractEvents, partyKey } from "../schema/trades.ts";

export type StoredEvent = SeenEvent & { epoch: number };

/** A contract's events since the network was last reset. */
export const inSeries = (stream: Stream): SQL =>
  sql`${contractEvents.streamId} = ${stream.id} and ${contractEvents.epoch} = ${stream.epoch}`;

/** Finds an address's rows by its `partyKey`. The exact test is wrapped, so that the planner reaches for no other index. */
export const isParty = (column: "creator" | "actor", address: SQLWrapper | string, { id }: Stream): SQL =>
  sql`${partyKey(sql.raw(column), sql`stream_id`)} = ${partyKey(address, id)}
    and coalesce(${sql.raw(column)} = ${address} and stream_id = ${id}, false)`;

export const hasEventId = (ids: string[]): SQL => sql`${contractEvents.id} = ${anyOf(ids, "uuid")}`;

/** Fails with a unique violation if any of them is there already. */
export function insertContractEvents(tx: Transaction, stream: Stream, fresh: SeenEvent[]): Promise<void> {
  return copyInto(
    tx,
    contractEvents,
    fresh,
    ({ id, position, ledgerClosedAt, eventIndex, activity, txHash, topics, fault, value, raw }) => ({
      id,
      position,
      ledgerClosedAt,
      streamId: stream.id,
      epoch: stream.epoch,
      eventIndex,
      setsPrice: activity !== null && setsPrice(activity),
      type: activity?.type,
      creator: activity?.creator,
      actor: activity?.actor,
      recipient: activity?.recipient,
      amount: activity?.amount,
      price: activity?.price,
      feePaid: activity?.feePaid,
      txHash,
      topic: topicText(topics?.[0]),
      fault,
      topics: topics && JSON.stringify(topics),
      value: JSON.stringify(value),
      raw,
    }),
  );
}

export async function deleteContractEvents(tx: Transaction, where: SQL): Promise<void> {
  await tx.delete(contractEvents).where(where);
}

export const removeContractEvents = (tx: Transaction, ids: string[]): Promise<void> =>
  deleteContractEvents(tx, hasEventId(ids));

const activityIn = ({
  type,
  creator,
  actor,
  recipient,
  amount,
  price,
  feePaid,
}: typeof contractEvents.$inferSelect): Activity | null =>
  type && creator && actor ? { type, creator, actor, recipient, amount, price, feePaid } : null;

export async function queryContractEvents(
  db: Queryable,
  where: SQL | undefined,
  order = asc,
  limit?: number,
): Promise<StoredEvent[]> {
  const query = db
    .select({ ...getTableColumns(contractEvents), id: plainId(contractEvents.id) })
    .from(contractEvents)
    .where(where)
    .orderBy(order(contractEvents.position), order(contractEvents.eventIndex))
    .$dynamic();
  const rows = await (limit === undefined ? query : query.limit(limit));
  return rows.map((row) => ({
    id: row.id,
    epoch: row.epoch,
    position: row.position,
    eventIndex: row.eventIndex,
    txHash: row.txHash,
    ledgerClosedAt: row.ledgerClosedAt,
    fault: row.fault,
    topics: row.topics === null ? null : JSON.parse(row.topics),
    value: JSON.parse(row.value),
    raw: row.raw,
    activity: activityIn(row),
  }));
}

/** The rows that some events could collide with, on either unique index. */
export const conflictingContractEvents = (
  tx: Transaction,
  stream: Stream,
  span: Span,
  ids: string[],
): Promise<StoredEvent[]> =>
  queryContractEvents(
    tx,
    or(
      hasEventId(ids),
      and(inSeries(stream), between(contractEvents.position, span.after + 1n, span.through)),
    ),
  );

export const isPast = (comparison: "<" | ">", [position, eventIndex]: readonly [bigint, number]): SQL =>
  // The first part is the one that the indexes can use.
  sql`${contractEvents.position} ${sql.raw(`${comparison}=`)} ${position}
    and (${contractEvents.position}, ${contractEvents.eventIndex}) ${sql.raw(comparison)} (${position}, ${eventIndex})`;

export const contractEventsAt = (
  db: Queryable,
  stream: Stream,
  positions: bigint[],
): Promise<StoredEvent[]> =>
  queryContractEvents(db, and(inSeries(stream), inArray(contractEvents.position, positions)));

export const contractEventsAfter = (
  db: Queryable,
  stream: Stream,
  after: [bigint, number],
  limit: number,
): Promise<StoredEvent[]> => queryContractEvents(db, and(inSeries(stream), isPast(">", after)), asc, limit);

export async function reinterpretContractEvents(
  tx: Transaction,
  changed: ({ id: string } & Interpretation)[],
): Promise<void> {
  if (changed.length === 0) return;
  const rows = changed.map(({ id, activity, fault }) => ({
    id,
    fault,
    ...activity,
    sets_price: activity !== null && setsPrice(activity),
  }));
  await tx.execute(sql`
    update contract_events set type = c.type, creator = c.creator, actor = c.actor, recipient = c.recipient,
      amount = c.amount, price = c.price, fee_paid = c."feePaid", sets_price = c.sets_price, fault = c.fault
    from json_to_recordset(${JSON.stringify(rows, (_key, value) => (typeof value === "bigint" ? String(value) : value))})
      as c(id uuid, type text, creator text, actor text, recipient text, amount numeric, price numeric,
        "feePaid" numeric, sets_price boolean, fault text)
    where contract_events.id = c.id and ${hasEventId(changed.map(({ id }) => id))}`);
}

export const countContractEvents = (db: Queryable, stream: Stream): Promise<number> =>
  db.$count(contractEvents, inSeries(stream));
