import { and, eq, getTableColumns, type SQL, sql } from "drizzle-orm";
import type { PgUpdateSetSource } from "drizzle-orm/pg-core";
import { isEmpty, OPEN_END, type Span } from "../../domain/ranges/spans.ts";
import { builtOnce, type Queryable, type Transaction } from "../db/database.ts";
import { formatSpans } from "../schema/columns.ts";
import { newGeneration, type Stream, streams } from "../schema/streams.ts";
import { hasGivenAddress } from "./streams.ts";

/** Names a stream as it was when something was read. After a rewind it matches no row. */
export type StreamVersion = Pick<Stream, "address" | "generation">;

const setText = (spans: Span[]): string => formatSpans(spans.filter((span) => !isEmpty(span)));
const asSet = (...spans: Span[]): SQL => sql`${setText(spans)}::int8multirange`;

/** The cursor has moved only if nothing is missing before the new part. */
const advancedIfJoined = (after: SQL): SQL =>
  sql`case when int8range(start, greatest(start, ${after}::bigint), '(]') <@ (covered + gaps + quiet) then now() else advanced_at end`;

/** Each of these returns the stream as it then stands, or nothing if it has been rewound since. */
type Change = (db: Queryable, version: StreamVersion, values: object) => Promise<Stream | undefined>;

function change(changes: PgUpdateSetSource<typeof streams>): Change {
  const update = builtOnce((db) =>
    db
      .update(streams)
      .set(changes)
      .where(and(hasGivenAddress, eq(streams.generation, sql.placeholder("generation"))))
      .returning(),
  );
  return async (db, { address, generation }, values) =>
    (await update(db, { ...values, address, generation }))[0];
}

const given = (name: string): SQL => sql`${sql.placeholder(name)}`;
const range = sql`${given("range")}::int8multirange`;
const believed = sql`${given("believed")}::int8multirange`;

const cover = change({
  covered: sql`covered + ${range}`,
  gaps: sql`gaps - ${range}`,
  quiet: sql`quiet - ${range}`,
  acceptedGaps: sql`accepted_gaps - ${range}`,
  advancedAt: advancedIfJoined(given("after")),
});

export const markCovered = (db: Queryable, version: StreamVersion, span: Span): Promise<Stream | undefined> =>
  cover(db, version, { range: setText([span]), after: span.after });

const quieten = change({
  quiet: sql`quiet + ${range} - covered`,
  gaps: sql`gaps - ${range}`,
  advancedAt: advancedIfJoined(given("after")),
});

export const markQuiet = (db: Queryable, version: StreamVersion, span: Span): Promise<Stream | undefined> =>
  quieten(db, version, { range: setText([span]), after: span.after });

const giveUp = change({
  covered: sql`covered + quiet * ${believed}`,
  gaps: sql`gaps + (${range} - covered - quiet)`,
  quiet: sql`quiet - ${believed}`,
});

/** Records history that cannot be had. What was seen to be quiet in its time is no gap, and if this is final it counts as read. */
export const markUnavailable = (
  db: Queryable,
  version: StreamVersion,
  span: Span,
  isFinal: boolean,
): Promise<Stream | undefined> =>
  giveUp(db, version, { range: setText([span]), believed: setText(isFinal ? [span] : []) });

const accept = change({
  covered: sql`covered + ${range}`,
  gaps: sql`gaps - ${range}`,
  acceptedGaps: sql`accepted_gaps + ${range}`,
  settledByHand: sql`settled_by_hand + ${range}`,
});

export const markAccepted = (
  tx: Transaction,
  version: StreamVersion,
  spans: Span[],
): Promise<Stream | undefined> => accept(tx, version, { range: setText(spans) });

const setBacklog = change({
  backlogLedgers: given("ledgers"),
  backlogSince: sql`case when ${given("ledgers")}::integer is not null then now() end`,
});

export const noteBacklog = (
  db: Queryable,
  version: StreamVersion,
  ledgers: number | null,
): Promise<Stream | undefined> => setBacklog(db, version, { ledgers });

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

/** Forgets everything after a position in one kind's streams, which are locked, and outdates their jobs. */
export function rewindStreams(tx: Transaction, kind: Stream["kind"], position: bigint): Promise<Stream[]> {
  const undone = asSet({ after: position, through: OPEN_END });
  return tx
    .update(streams)
    .set({
      generation: newGeneration,
      covered: sql`covered - ${undone}`,
      gaps: sql`gaps - ${undone}`,
      quiet: sql`quiet - ${undone}`,
      acceptedGaps: sql`accepted_gaps - ${undone}`,
    })
    .where(eq(streams.kind, kind))
    .returning();
}
