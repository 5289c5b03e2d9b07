import type { NewEvent } from "../../domain/events/event.ts";
import type { Comparison } from "../../domain/ranges/compare.ts";
import type { AttributedJob } from "../../platform/queues/jobs.ts";
import type { Transaction } from "../../store/db/database.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { NewDeadLetter } from "../../store/streams/dead-letters.ts";

export interface Recorded {
  /** Everything that the job held, and the part of it that was new. */
  seen: { id: string; position: bigint }[];
  fresh: { id: string; position: bigint }[];
  conflicts: NewDeadLetter[];
  events: NewEvent[];
  /** Runs once the range is covered and the stream's row is locked. */
  finish?(covered: Stream): Promise<void>;
}

/**
 * Writes one kind of stream's rows. Unless `isRereading`, it takes them all for new and leaves the
 * looking to the unique indexes, since a new range almost never collides.
 */
export type Recorder = (
  tx: Transaction,
  stream: Stream,
  job: AttributedJob,
  how: { isRereading: boolean; confirmationDepth: number },
) => Promise<Recorded>;

export const conflictLetters = <Seen extends { raw: string }>(
  conflicts: Comparison<Seen>["conflicts"],
  positionOf: (seen: Seen) => bigint,
): NewDeadLetter[] =>
  conflicts.map(({ seen, cause }) => ({
    kind: "conflict",
    position: positionOf(seen),
    raw: seen.raw,
    cause,
  }));
