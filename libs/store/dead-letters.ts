import { and, desc, eq, getTableColumns, isNull, lt, sql } from "drizzle-orm";
import type { Queryable, Transaction } from "./database.ts";
import { deadLetters, type Stream, streams } from "./schema/streams.ts";

export type NewDeadLetter = Pick<typeof deadLetters.$inferSelect, "position" | "kind" | "cause"> & {
  raw: unknown;
};
export type DeadLetter = typeof deadLetters.$inferSelect & { stream: string };

export async function insertDeadLetters(
  tx: Transaction,
  stream: Stream,
  provider: string,
  letters: NewDeadLetter[],
): Promise<void> {
  if (letters.length === 0) return;
  await tx
    .insert(deadLetters)
    .values(
      letters.map((letter) => ({
        ...letter,
        streamId: stream.id,
        epoch: stream.epoch,
        provider,
        raw: JSON.stringify(letter.raw),
      })),
    )
    .onConflictDoNothing();
}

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
        sql`${deadLetters.position} = any(${sql.param(positions)}::bigint[])`,
      ),
    );
}

export const openDeadLetters = (
  db: Queryable,
  before: bigint | undefined,
  limit: number,
): Promise<DeadLetter[]> =>
  db
    .select({ ...getTableColumns(deadLetters), stream: streams.address })
    .from(deadLetters)
    .innerJoin(streams, eq(streams.id, deadLetters.streamId))
    .where(and(isNull(deadLetters.resolvedAt), before === undefined ? undefined : lt(deadLetters.id, before)))
    .orderBy(desc(deadLetters.id))
    .limit(limit);

export const countOpenDeadLetters = (db: Queryable): Promise<number> =>
  db.$count(deadLetters, isNull(deadLetters.resolvedAt));
