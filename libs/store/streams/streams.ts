import { asc, eq, type SQL, sql } from "drizzle-orm";
import type { Progress } from "../../domain/ranges/progress.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import { when } from "../db/conditions.ts";
import { builtOnce, type Queryable, rowsOf, type Transaction } from "../db/database.ts";
import { lockInstallation } from "../history/installation.ts";
import { parseSpans } from "../schema/columns.ts";
import { newGeneration, type Stream, streams } from "../schema/streams.ts";
import { isVersion, PROGRESS, type StreamVersion, streamColumns } from "./progress.ts";

export async function insertStream(
  tx: Transaction,
  values: Pick<Stream, "address" | "kind" | "start" | "paused">,
): Promise<Stream> {
  const { epoch } = await lockInstallation(tx);
  const [stream] = await tx
    .insert(streams)
    .values({ ...values, epoch })
    .onConflictDoNothing()
    .returning(streamColumns);
  if (!stream) throw new Refusal("conflict", `This ${values.kind} is already watched.`);
  return stream;
}

export const hasGivenAddress = eq(streams.address, sql.placeholder("address"));

export const isListedAfter = (before: bigint | undefined): SQL | undefined =>
  when(before, (id) => sql`${streams.id} < ${id}::bigint`);

const selectStream = builtOnce((db) => db.select(streamColumns).from(streams).where(hasGivenAddress));

export const findStream = async (db: Queryable, address: string): Promise<Stream | undefined> =>
  (await selectStream(db, { address }))[0];

/** Holds off commits to the stream until the transaction ends. */
export const lockStream = async (tx: Transaction, address: string): Promise<Stream | undefined> =>
  (await tx.select(streamColumns).from(streams).where(eq(streams.address, address)).for("no key update"))[0];

/** Makes every job that has been read so far roll back. */
export async function renewGeneration(tx: Transaction, streamId: number): Promise<void> {
  await tx.update(streams).set({ generation: newGeneration }).where(eq(streams.id, streamId));
}

export const allStreams = (db: Queryable): Promise<Stream[]> =>
  db.select(streamColumns).from(streams).orderBy(asc(streams.id));

export const activeStreams: (db: Queryable) => Promise<Stream[]> = builtOnce((db) =>
  db
    .select(streamColumns)
    .from(streams)
    .where(sql`not paused and ${streamColumns.haltReason} is null`)
    .orderBy(asc(streams.id)),
);

export async function updateStream(
  tx: Transaction,
  streamId: number,
  changes: Partial<typeof streams.$inferInsert>,
): Promise<void> {
  await tx
    .update(streams)
    .set({ ...changes, advancedAt: sql`now()` })
    .where(eq(streams.id, streamId));
}

const selectById = builtOnce((db) =>
  db
    .select(streamColumns)
    .from(streams)
    .where(sql`${streams.id} = any(${sql.placeholder("ids")}::integer[])`),
);

export async function streamsById(db: Queryable, ids: number[]): Promise<Map<number, Stream>> {
  const rows = ids.length === 0 ? [] : await selectById(db, { ids });
  return new Map(rows.map((stream) => [stream.id, stream]));
}

const selectByAddress = builtOnce((db) =>
  db
    .select(streamColumns)
    .from(streams)
    .where(sql`${streams.address} = any(${sql.placeholder("addresses")}::text[])`),
);

export const findStreams = (db: Queryable, addresses: string[]): Promise<Stream[]> =>
  selectByAddress(db, { addresses });

/** Makes every job that has been read so far roll back. */
export async function renewAllGenerations(tx: Transaction): Promise<void> {
  await lockAllStreams(tx);
  await tx.update(streams).set({ generation: newGeneration });
}

/** In one order everywhere, so that two changes to many streams cannot wait for each other. */
export async function lockAllStreams(tx: Transaction): Promise<void> {
  await tx.select({ id: streams.id }).from(streams).orderBy(streams.id).for("no key update");
}

export async function restartStream(
  tx: Transaction,
  streamId: number,
  changes: Pick<Stream, "epoch" | "start" | "beforeStart" | "settledByHand">,
): Promise<void> {
  const forgotten = {
    covered: [],
    gaps: [],
    quiet: [],
    acceptedGaps: [],
    backlogSince: null,
    rechecked: [],
    idleAfter: null,
  };
  await updateStream(tx, streamId, { ...changes, ...forgotten });
  await renewGeneration(tx, streamId);
}

/** Does nothing if the stream has a new generation, since the check's repairs were then rolled back. */
export async function markRechecked(
  db: Queryable,
  stream: StreamVersion,
  rechecked: bigint[],
): Promise<void> {
  await db.update(streams).set({ recheckedAt: sql`now()`, rechecked }).where(isVersion(stream));
}

export type StreamProgress = Progress &
  Pick<Stream, "address" | "kind" | "paused" | "haltReason" | "backlogLedgers"> & {
    stillForMs: number;
    backlogForMs: number | null;
  };

/** No more than health shows, and past drizzle's mapping of each cell, since a probe reads this for every stream. */
export async function progressOfAll(db: Queryable): Promise<StreamProgress[]> {
  const rows = await rowsOf<Omit<StreamProgress, keyof Progress> & Record<keyof Progress, string>>(
    db,
    sql`select address, kind, start, ${PROGRESS.covered} as covered, gaps, ${PROGRESS.quiet} as quiet, paused,
        ${streamColumns.haltReason} as "haltReason", backlog_ledgers as "backlogLedgers",
        greatest(0, round(date_part('epoch', now() - ${PROGRESS.advancedAt}) * 1000)) as "stillForMs",
        date_part('epoch', now() - backlog_since) * 1000 as "backlogForMs"
      from streams order by id`,
  );
  return rows.map((row) =>
    Object.assign(row, {
      start: BigInt(row.start),
      covered: parseSpans(row.covered),
      gaps: parseSpans(row.gaps),
      quiet: parseSpans(row.quiet),
    }),
  );
}
