import { hash } from "node:crypto";
import { and, between, desc, eq, getTableColumns, gt, isNull, lt, sql } from "drizzle-orm";
import type { DismissedRecord } from "../../domain/deposits/holds.ts";
import type { Span } from "../../domain/ranges/spans.ts";
import { when } from "../db/conditions.ts";
import { builtOnce, type Queryable, type Transaction } from "../db/database.ts";
import { currentEpoch } from "../history/installation.ts";
import { deadLetters, type Stream, streams } from "../schema/streams.ts";

export type NewDeadLetter = Pick<typeof deadLetters.$inferSelect, "position" | "kind" | "cause" | "raw"> & {
  after?: bigint;
};
export type DeadLetter = typeof deadLetters.$inferSelect & { stream: string };

export async function insertDeadLetters(
  tx: Transaction,
  stream: Stream,
  provider: string,
  letters: NewDeadLetter[],
): Promise<void> {
  if (letters.length === 0) return;
  const rows = letters.map((letter) => {
    const digest = hash("sha256", `${letter.position} ${letter.raw}`);
    return [digest, { ...letter, streamId: stream.id, epoch: stream.epoch, provider, digest }] as const;
  });
  await tx
    .insert(deadLetters)
    .values([...new Map(rows).values()])
    .onConflictDoUpdate({
      target: [deadLetters.streamId, deadLetters.epoch, deadLetters.digest],
      set: { resolvedAt: null, cause: sql`excluded.cause` },
      setWhere: sql`not ${deadLetters.dismissed}`,
    });
}

export const closeDeadLetter = async (
  db: Queryable,
  id: bigint,
  dismissed: boolean,
): Promise<{ position: bigint; streamId: number } | undefined> =>
  (
    await db
      .update(deadLetters)
      .set({ resolvedAt: sql`now()`, dismissed })
      .where(and(eq(deadLetters.id, id), isNull(deadLetters.resolvedAt)))
      .returning({ position: deadLetters.position, streamId: deadLetters.streamId })
  )[0];

const selectDismissed = builtOnce((db) =>
  db
    .select({
      streamId: deadLetters.streamId,
      epoch: deadLetters.epoch,
      position: deadLetters.position,
      after: deadLetters.after,
      txHash: sql<string | null>`substring(raw from '"(?:transaction_hash|txHash)":"([0-9a-f]{64})"')`,
    })
    .from(deadLetters)
    .where(sql`stream_id = any(${sql.placeholder("streamIds")}::integer[]) and dismissed`),
);

export const dismissedDeadLetters = (
  db: Queryable,
  streamIds: number[],
): Promise<(DismissedRecord & { streamId: number })[]> => selectDismissed(db, { streamIds });

/** Closes the letters of records that have now been read without trouble. */
export async function resolveDeadLetters(
  tx: Transaction,
  stream: Stream,
  positions: bigint[],
): Promise<void> {
  await tx
    .update(deadLetters)
    .set({ resolvedAt: sql`now()` })
    .where(
      and(
        eq(deadLetters.streamId, stream.id),
        eq(deadLetters.epoch, stream.epoch),
        isNull(deadLetters.resolvedAt),
        // The record at such a letter's position is its neighbour, which says nothing of it.
        isNull(deadLetters.after),
        sql`${deadLetters.position} = any(${sql.param(positions)}::bigint[])`,
      ),
    );
}

export const openDeadLetters = (
  db: Queryable,
  { stream, span, before }: { stream?: Stream; span?: Span; before?: bigint },
  limit: number,
): Promise<DeadLetter[]> =>
  db
    .select({ ...getTableColumns(deadLetters), stream: streams.address })
    .from(deadLetters)
    .innerJoin(streams, eq(streams.id, deadLetters.streamId))
    .where(
      and(
        isNull(deadLetters.resolvedAt),
        stream && eq(deadLetters.streamId, stream.id),
        span &&
          and(
            eq(deadLetters.epoch, streams.epoch),
            between(deadLetters.position, span.after + 1n, span.through),
          ),
        when(before, (value) => lt(deadLetters.id, value)),
      ),
    )
    .orderBy(desc(deadLetters.id))
    .limit(limit);

export const countOpenDeadLetters = (db: Queryable): Promise<number> =>
  db.$count(deadLetters, isNull(deadLetters.resolvedAt));

/** For a rewind: whatever is still wrong there is found again when the range is read. */
export async function resolveDeadLettersAfter(
  tx: Transaction,
  kind: Stream["kind"],
  position: bigint,
): Promise<void> {
  await tx
    .update(deadLetters)
    .set({ resolvedAt: sql`now()` })
    .where(
      and(
        isNull(deadLetters.resolvedAt),
        eq(deadLetters.epoch, currentEpoch),
        gt(deadLetters.position, position),
        sql`stream_id in (select id from streams where kind = ${kind})`,
      ),
    );
}
