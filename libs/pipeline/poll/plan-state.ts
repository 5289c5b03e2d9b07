import type { ProgressChange } from "../../domain/ranges/progress.ts";
import type { Span } from "../../domain/ranges/spans.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { ReadRequest } from "../fetch/read-span.ts";

/** One read, for one stream or for many wallets. Each takes what lies after its own `after`. */
export interface Read extends Pick<ReadRequest, "manner" | "quiet"> {
  span: Span;
  members: { stream: Stream; after: bigint }[];
  /** Set at the tip. A backfill has the key of its hole instead. */
  lane?: string;
  hole?: string;
  /** Its jobs need ids of their own, since BullMQ may retain the lost ones'. */
  isRepair?: boolean;
  /** The hole has looked empty for so long that one more empty page closes it. */
  believesQuiet?: boolean;
}

export interface Outcome {
  /** What has been enqueued, and what has been stored. */
  jobs: Pick<Flight, "id" | "stream" | "span" | "weight">[];
  changes: (ProgressChange & { stream: Stream })[];
  complete: Span;
  quiet: Span;
  hasMore: boolean;
  /** There is more, but this read got no further. */
  isStuck: boolean;
  /** Reading side by side would be faster. */
  isWorthSharing: boolean;
}

/** One stream's part of a job that is not known to have committed. */
export interface Flight {
  id: string;
  stream: Stream;
  span: Span;
  weight: number;
  addedAt: number;
  /** When it was found to have left the queues. It is lost if rows loaded after that still lack its range. */
  endedAt?: number;
  isLost?: boolean;
  waitMs: number;
  retryAt: number;
}

export interface Lane {
  /** The tip that it was last read for, and when it is read again if the tip stays. */
  readFor: number;
  dueAt: number;
  retryMs: number;
  isBusy: boolean;
  hasJumped?: boolean;
  /** How far the network's payments have been read, and what has looked quiet after that. */
  cursor?: bigint;
  quiet: Span[];
}

export interface HoleMemory {
  lastReadAt: number;
  dueAt: number;
  /** Since when reading it has shown nothing more. */
  emptySince?: number;
  /** Where it started then. If it has grown since, as by an earlier start, all of this is forgotten. */
  after?: bigint;
  /** Ledgers in one run, while it is worth sharing out. */
  stride?: number;
  /** A sample found nothing between here and its end. */
  emptyAfter?: bigint;
}

/** What one poller knows of its streams of one kind. */
export interface PlanState {
  readonly idleMs: number;
  readonly maxBackfills: number;
  /** The last ledger that may be read, or 0, and the first that a provider holds. */
  tip: number;
  oldest?: number;
  streams: ReadonlyMap<string, Stream & { changedAt?: number }>;
  reads: Read[];
  flights: Flight[];
  lost: Flight[];
  lanes: ReadonlyMap<string, Lane>;
  holes: ReadonlyMap<string, HoleMemory>;
  nextQuietReadAt: number;
}

export type PlanEvent =
  | { type: "timer" }
  | { type: "tip"; ledger: number }
  | { type: "streams"; streams: Stream[]; oldest?: number; askedAt: number }
  | { type: "jobs"; underWay: ReadonlySet<string>; askedAt: number }
  /** Without an outcome, it failed. */
  | { type: "read"; read: Read; outcome?: Outcome };

export const initialPlan = (idleMs: number, maxBackfills: number): PlanState => ({
  idleMs,
  maxBackfills,
  tip: 0,
  streams: new Map(),
  reads: [],
  flights: [],
  lost: [],
  lanes: new Map(),
  holes: new Map(),
  nextQuietReadAt: 0,
});
