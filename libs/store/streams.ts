import { and, asc, eq, isNull, type SQL, sql } from "drizzle-orm";
import { Refusal } from "../input/refusal.ts";
import type { Span } from "../streams/spans.ts";
import { formatSpans } from "./columns.ts";
import type { Queryable, Transaction } from "./database.ts";
import { installation, newGeneration, type Stream, streams } from "./schema/streams.ts";

/** Names a stream as it was when something was read. After a rewind it matches no row. */
export type StreamVersion = Pick<Stream, "address" | "generation">;

const isVersion = ({ address, generation }: StreamVersion): SQL | undefined =>
  and(eq(streams.address, address), eq(streams.generation, generation));

const asSet = (...spans: Span[]): SQL => sql`${formatSpans(spans)}::int8multirange`;

export async function insertStream(
  tx: Transaction,
  values: Pick<Stream, "address" | "kind" | "start" | "paused">,
): Promise<Stream> {
  const [stream] = await tx
    .insert(streams)
    .values({ ...values, epoch: sql`(select ${installation.epoch} from ${installation} for share)` })
    .onConflictDoNothing()
    .returning();
  if (!stream) throw new Refusal("conflict", `This ${values.kind} is already watched.`);
  return stream;
}

export const findStream = async (db: Queryable, address: string): Promise<Stream | undefined> =>
  (await db.select().from(streams).where(eq(streams.address, address)))[0];

/** Holds off commits to the stream until the transaction ends. */
export const lockStream = async (tx: Transaction, address: string): Promise<Stream | undefined> =>
  (await tx.select().from(streams).where(eq(streams.address, address)).for("no key update"))[0];

/** Makes every job that has been read so far roll back. */
export async function renewGeneration(tx: Transaction, streamId: number): Promise<void> {
  await tx.update(streams).set({ generation: newGeneration }).where(eq(streams.id, streamId));
}

export const allStreams = (db: Queryable): Promise<Stream[]> =>
  db.select().from(streams).orderBy(asc(streams.id));

export const activeStreams = (db: Queryable): Promise<Stream[]> =>
  db
    .select()
    .from(streams)
    .where(and(eq(streams.paused, false), isNull(streams.haltReason)))
    .orderBy(asc(streams.id));

export async function updateStream(
  tx: Transaction,
  streamId: number,
  changes: Partial<Stream>,
): Promise<void> {
  await tx
    .update(streams)
    .set({ ...changes, advancedAt: sql`now()` })
    .where(eq(streams.id, streamId));
}

/** Each of these returns the stream as it then stands, or nothing if it has been rewound since. */
async function advance(
  db: Queryable,
  version: StreamVersion,
  sets: Partial<Record<"covered" | "gaps" | "quiet", SQL>>,
): Promise<Stream | undefined> {
  const [stream] = await db
    .update(streams)
    .set({ ...sets, advancedAt: sql`now()` })
    .where(isVersion(version))
    .returning();
  return stream;
}

export const markCovered = (db: Queryable, version: StreamVersion, span: Span): Promise<Stream | undefined> =>
  advance(db, version, {
    covered: sql`${streams.covered} + ${asSet(span)}`,
    gaps: sql`${streams.gaps} - ${asSet(span)}`,
    quiet: sql`${streams.quiet} - ${asSet(span)}`,
  });

export const markQuiet = (db: Queryable, version: StreamVersion, span: Span): Promise<Stream | undefined> =>
  advance(db, version, {
    quiet: sql`${streams.quiet} + ${asSet(span)} - ${streams.covered}`,
    gaps: sql`${streams.gaps} - ${asSet(span)}`,
  });

/** Records history that no provider has. The part that was seen to be quiet in its time is no gap. */
export const markUnavailable = (
  db: Queryable,
  version: StreamVersion,
  span: Span,
): Promise<Stream | undefined> =>
  advance(db, version, {
    covered: sql`${streams.covered} + ${streams.quiet} * ${asSet(span)}`,
    gaps: sql`${streams.gaps} + (${asSet(span)} - ${streams.covered} - ${streams.quiet})`,
    quiet: sql`${streams.quiet} - ${asSet(span)}`,
  });
