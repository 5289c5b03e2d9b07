import { and, eq, getTableColumns, type SQL, sql } from "drizzle-orm";
import type { PgUpdateSetSource } from "drizzle-orm/pg-core";
import { isEmpty, OPEN_END, type Span } from "../streams/spans.ts";
import { formatSpans } from "./columns.ts";
import type { Queryable, Transaction } from "./database.ts";
import { newGeneration, type Stream, streams } from "./schema/streams.ts";
import { lockAllStreams } from "./streams.ts";

/** Names a stream as it was when something was read. After a rewind it matches no row. */
export type StreamVersion = Pick<Stream, "address" | "generation">;

const asSet = (...spans: Span[]): SQL =>
  sql`${formatSpans(spans.filter((span) => !isEmpty(span)))}::int8multirange`;

/** The cursor has moved only if nothing is missing before the new part. */
const advancedIfJoined = (after: bigint | SQL): SQL =>
  sql`case when int8range(start, greatest(start, ${after}::bigint), '(]') <@ (covered + gaps + quiet) then now() else advanced_at end`;

/** Each of these returns the stream as it then stands, or nothing if it has been rewound since. */
async function change(
  db: Queryable,
  { address, generation }: StreamVersion,
  changes: PgUpdateSetSource<typeof streams>,
): Promise<Stream | undefined> {
  return (
    await db
      .update(streams)
      .set(changes)
      .where(and(eq(streams.address, address), eq(streams.generation, generation)))
      .returning()
  )[0];
}

export const markCovered = (db: Queryable, version: StreamVersion, span: Span): Promise<Stream | undefined> =>
  change(db, version, {
    covered: sql`${streams.covered} + ${asSet(span)}`,
    gaps: sql`gaps - ${asSet(span)}`,
    quiet: sql`quiet - ${asSet(span)}`,
    acceptedGaps: sql`accepted_gaps - ${asSet(span)}`,
    advancedAt: advancedIfJoined(span.after),
  });

export const markQuiet = (db: Queryable, version: StreamVersion, span: Span): Promise<Stream | undefined> =>
  change(db, version, {
    quiet: sql`quiet + ${asSet(span)} - covered`,
    gaps: sql`gaps - ${asSet(span)}`,
    advancedAt: advancedIfJoined(span.after),
  });

/** Records history that cannot be had. What was seen to be quiet in its time is no gap, and if this is final it counts as read. */
export function markUnavailable(
  db: Queryable,
  version: StreamVersion,
  span: Span,
  isFinal: boolean,
): Promise<Stream | undefined> {
  const believed = isFinal ? asSet(span) : asSet();
  return change(db, version, {
    covered: sql`covered + quiet * ${believed}`,
    gaps: sql`gaps + (${asSet(span)} - covered - quiet)`,
    quiet: sql`quiet - ${believed}`,
  });
}

export const markAccepted = (
  tx: Transaction,
  version: StreamVersion,
  spans: Span[],
): Promise<Stream | undefined> =>
  change(tx, version, {
    covered: sql`covered + ${asSet(...spans)}`,
    gaps: sql`gaps - ${asSet(...spans)}`,
    acceptedGaps: sql`accepted_gaps + ${asSet(...spans)}`,
  });

export const noteBacklog = (
  db: Queryable,
  version: StreamVersion,
  ledgers: number | null,
): Promise<Stream | undefined> =>
  change(db, version, { backlogLedgers: ledgers, backlogSince: ledgers === null ? null : sql`now()` });

/** Covers each of many streams from its own position to a common one, in which nothing was for it. */
export async function advanceMany(
  db: Queryable,
  moves: { stream: Stream; after: bigint }[],
  through: bigint,
  quiet: Span,
): Promise<Stream[]> {
  if (moves.length === 0) return [];
  const column = (values: (number | string | bigint)[]): string => `{${values.join()}}`;
  const empty = sql`int8multirange(int8range(least(move.after, ${through}), ${through}, '(]'))`;
  return db
    .update(streams)
    .set({
      covered: sql`covered + ${empty}`,
      quiet: sql`quiet + ${asSet(quiet)} - covered - ${empty}`,
      advancedAt: advancedIfJoined(sql`move.after`),
    })
    .from(
      sql`(select locked.id as stream_id, read.after
        from unnest(${column(moves.map(({ stream }) => stream.id))}::integer[], ${column(moves.map(({ stream }) => stream.generation))}::text[],
          ${column(moves.map(({ after }) => after))}::bigint[]) as read(id, generation, after)
        join streams locked on locked.id = read.id and locked.generation = read.generation
        order by locked.id for no key update of locked) move`,
    )
    .where(sql`${streams.id} = move.stream_id`)
    .returning(getTableColumns(streams));
}

/** Forgets everything after a position in every stream, and outdates the jobs that have read it. */
export async function rewindStreams(tx: Transaction, position: bigint): Promise<Stream[]> {
  const undone = asSet({ after: position, through: OPEN_END });
  await lockAllStreams(tx);
  return tx
    .update(streams)
    .set({
      generation: newGeneration,
      covered: sql`covered - ${undone}`,
      gaps: sql`gaps - ${undone}`,
      quiet: sql`quiet - ${undone}`,
      acceptedGaps: sql`accepted_gaps - ${undone}`,
    })
    .returning();
}
