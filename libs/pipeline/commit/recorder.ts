import type { NewEvent } from "../../domain/events/event.ts";
import type { Comparison } from "../../domain/ranges/compare.ts";
import type { Span } from "../../domain/ranges/spans.ts";
import type { AttributedJob, AttributedPart } from "../../platform/queues/jobs.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { Queries } from "../../store/store.ts";
import type { NewDeadLetter } from "../../store/streams/dead-letters.ts";
import type { PipelineContext } from "../context.ts";

/** Unless `isRereading`, its rows are all taken for new and left to the unique indexes, since a new range almost never collides. */
export interface Recording {
  stream: Stream;
  part: AttributedPart;
  span: Span;
  isRereading: boolean;
}

export interface Recorded extends Recording {
  /** Everything that the job held, and the part of it that was new. */
  seen: { id: string; position: bigint }[];
  fresh: { id: string; position: bigint }[];
  conflicts: NewDeadLetter[];
  events: NewEvent[];
  /** Runs once the range is covered and the stream's row is locked. */
  finish?(): Promise<void>;
}

/** Writes one kind of stream's rows. */
export type Recorder = (
  context: Pick<PipelineContext, "settings" | "clock">,
  tx: Queries,
  job: AttributedJob,
  parts: Recording[],
) => Promise<Recorded[]>;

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
