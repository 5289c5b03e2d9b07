import { and, desc, eq, isNotNull, isNull, sql } from "drizzle-orm";
import { type Database, inTransaction, rowsOf } from "../db/database.ts";
import { eventBatches } from "../schema/outbox.ts";
import { BATCH_BITS, firstSeqOf } from "./outbox.ts";

const SEQUENCING_STEP = 2000;

export interface FeedCursor {
  /** The sequence number of the event's batch, stored as `feed_position`. */
  sequenceNumber: bigint;
  mark: string;
  seq: bigint;
}

/**
 * Gives committed batches their sequence numbers in the event feed. A Postgres sequence would number them
 * as they begin, and a reader could then pass one that commits late. Returns whether more may be waiting.
 */
export async function sequenceBatches(db: Database): Promise<boolean> {
  const [waiting] = await db
    .select({ id: eventBatches.id })
    .from(eventBatches)
    .where(isNull(eventBatches.feedPosition))
    .orderBy(eventBatches.id)
    .limit(1);
  if (!waiting) return false;
  return inTransaction(db, async (tx) => {
    await tx.execute(sql`select pg_advisory_xact_lock(hashtext('landfall feed'))`);
    const { rowCount } = await tx.execute(sql`
      update event_batches set feed_mark = gen_random_uuid(),
        feed_position = (select coalesce(max(feed_position), 0) from event_batches) + waiting.n
      from unnest(array(select id from event_batches where feed_position is null order by id limit ${SEQUENCING_STEP}))
        with ordinality as waiting(batch, n)
      where id = waiting.batch`);
    return rowCount === SEQUENCING_STEP;
  });
}

export const isInFeed = async (db: Database, { sequenceNumber, mark, seq }: FeedCursor): Promise<boolean> =>
  (await db.$count(
    eventBatches,
    and(
      eq(eventBatches.feedPosition, sequenceNumber),
      eq(eventBatches.feedMark, mark),
      eq(eventBatches.id, seq >> BATCH_BITS),
    ),
  )) > 0;

export async function endOfFeed(db: Database): Promise<FeedCursor | undefined> {
  while (await sequenceBatches(db));
  const [last] = await db
    .select()
    .from(eventBatches)
    .where(isNotNull(eventBatches.feedPosition))
    .orderBy(desc(eventBatches.feedPosition))
    .limit(1);
  return (
    last && {
      sequenceNumber: last.feedPosition ?? 0n,
      mark: last.feedMark ?? "",
      seq: firstSeqOf(last.id + 1n) - 1n,
    }
  );
}

export async function readFeed(
  db: Database,
  after: FeedCursor | undefined,
  limit: number,
): Promise<{ bodies: string[]; last?: FeedCursor }> {
  await sequenceBatches(db);
  const { sequenceNumber = 0n, seq = 0n } = after ?? {};
  const bits = sql.raw(String(BATCH_BITS));
  const rows = await rowsOf<{ sequenceNumber: string; mark: string; seq: string; body: string }>(
    db,
    sql`select feed_position as "sequenceNumber", feed_mark as mark, seq, body
      from (select * from event_batches where feed_position >= ${sequenceNumber} order by feed_position limit ${limit + 1}) batch,
        lateral (
          select seq, body from events
          where seq >= case when feed_position = ${sequenceNumber} then ${seq + 1n} else batch.id << ${bits} end
            and seq < (batch.id + 1) << ${bits}
          order by seq limit ${limit}) event
      order by feed_position, seq limit ${limit}`,
  );
  const last = rows.at(-1);
  return {
    bodies: rows.map(({ body }) => body),
    last: last
      ? { sequenceNumber: BigInt(last.sequenceNumber), mark: last.mark, seq: BigInt(last.seq) }
      : after,
  };
}
