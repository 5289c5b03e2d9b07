import pLimit from "p-limit";
import { ledgersLeft } from "../../domain/ranges/progress.ts";
import {
  contains,
  endsAtRecord,
  isEmpty,
  max,
  min,
  OPEN_END,
  type Span,
  without,
} from "../../domain/ranges/spans.ts";
import { lastWholeLedger, ledgerEnd } from "../../domain/stellar/toid.ts";
import { hasDepositsAfter } from "../../store/deposits/deposits.ts";
import { markCovered, noteBacklog } from "../../store/streams/progress.ts";
import { NO_PROVIDER_WAIT_MS, type Reading, readSpan, streamRequest } from "../fetch/read-span.ts";
import { HoleSchedule } from "./hole-schedule.ts";
import type { PollerTools, StreamState } from "./stream-state.ts";

/** Reading side by side pays only where the wait for a page is longer than the work on it. */
const SLOW_PAGE_MS = 40;
const FAILURE_WAIT_MS = 1000;
/** Stands among the reads for the write that ends a backlog. No hole starts here. */
const ENDING_BACKLOG = -1n;
/** A hole narrower than this many runs is finished before a second reader could help. */
const MIN_RUNS_TO_SPLIT = 3;
/** Reading quiet holes again is a precaution, which must not use up a rate limit. */
const QUIET_READ_INTERVAL_MS = 3000;

/** What all of one poller's backfills share. */
export class BackfillSlots {
  readonly limit: ReturnType<typeof pLimit>;
  #nextQuietReadAt = 0;

  constructor(readers: number) {
    this.limit = pLimit(readers);
  }

  /** Whether a quiet hole may be read now. If so, the next must wait. */
  takeQuietTurn(): boolean {
    if (Date.now() < this.#nextQuietReadAt) return false;
    this.#nextQuietReadAt = Date.now() + QUIET_READ_INTERVAL_MS;
    return true;
  }

  get hasRoom(): boolean {
    return this.limit.activeCount + this.limit.pendingCount < this.limit.concurrency;
  }
}

/** Reads what one stream lacks behind its tail: a backlog, lost jobs, and gaps that a provider now has. */
export class Backfill {
  /** The part of the tail before this is a backlog, and is read here, so that new ledgers need not wait for it. */
  boundary: bigint | undefined;
  readonly #schedule = new HoleSchedule();
  /** Reads under way, by where they start, and scouts, by where their hole ends. */
  readonly #reads = new Set<bigint>();
  readonly #scouts = new Set<bigint>();
  /** Where a scout found nothing up to a hole's end. */
  readonly #barren = new Map<bigint, bigint>();
  /** Ledgers in one run, while the backlog is worth sharing out. */
  #stride: number | undefined;
  #closed = false;

  constructor(
    private readonly state: StreamState,
    private readonly tools: PollerTools,
    private readonly slots: BackfillSlots,
    /** Called when the backlog has been read up to the boundary. */
    private readonly onCaughtUp?: () => void,
  ) {}

  /** Starts whatever reads are due and have room. */
  advance(): void {
    if (this.#closed) return;
    const holes = this.#holes();
    const due = this.#schedule.due(holes);
    if (holes.length === 0 && this.state.stream.backlogSince && this.#reads.size === 0)
      this.#run(this.#reads, ENDING_BACKLOG, () => this.#endBacklog());
    if (due.length === 0 || this.tools.isFull(this.state, "backfill")) return;
    for (const hole of due) {
      // Each stream may queue one read, so that another's long backlog cannot shut it out.
      const hasTurn = this.#reads.size === 0 || this.slots.hasRoom;
      if (!hasTurn || this.#reads.has(hole.after)) continue;
      // One that ends at a record is a lost job's, however quiet it once looked.
      const isPrecaution = contains(this.state.stream.quiet, hole) && !endsAtRecord(hole);
      if (isPrecaution && !this.slots.takeQuietTurn()) continue;
      this.#run(this.#reads, hole.after, () => this.#read(hole));
    }
    for (const { hole, middle } of this.#splits(due)) {
      if (this.slots.hasRoom) this.#run(this.#scouts, hole.through, () => this.#scout(hole, middle));
    }
  }

  close(): void {
    this.#closed = true;
  }

  #holes(): Span[] {
    const { stream, inFlight, unread } = this.state;
    const oldest = this.tools.pool.oldest(stream.kind);
    const fillable = stream.gaps.flatMap(({ after, through }) =>
      oldest === undefined
        ? []
        : without({ after: max(after, ledgerEnd(oldest - 1)), through }, inFlight.flights),
    );
    const bounded = unread.map((span) =>
      span.through === OPEN_END ? { after: span.after, through: this.boundary ?? span.after } : span,
    );
    return [...bounded.filter((span) => !isEmpty(span)), ...fillable];
  }

  /** The widest holes first. Halving them as readers fall idle shares out even a lopsided history. */
  #splits(holes: Span[]): { hole: Span; middle: bigint }[] {
    const stride = this.#stride ?? Number.POSITIVE_INFINITY;
    return holes
      .filter(({ through }) => !this.#scouts.has(through))
      .map((hole) => {
        const first = lastWholeLedger(hole.after);
        const unscouted = min(hole.through, this.#barren.get(hole.through) ?? OPEN_END);
        const width = lastWholeLedger(unscouted) - first;
        // The hole's own reader is a run ahead by the time that the scout is back.
        const headStart = Math.min(stride, width);
        return { hole, width, middle: ledgerEnd(first + Math.ceil((width + headStart) / 2)) };
      })
      .filter(({ width }) => width >= MIN_RUNS_TO_SPLIT * stride)
      .sort((a, b) => b.width - a.width);
  }

  #run(underWay: Set<bigint>, key: bigint, work: () => Promise<void>): void {
    underWay.add(key);
    const finish = (waitMs: number): void => {
      setTimeout(() => {
        underWay.delete(key);
        this.advance();
      }, waitMs).unref();
    };
    this.slots
      .limit(() => (this.#closed || this.tools.isFull(this.state, "backfill") ? undefined : work()))
      .then(
        () => finish(0),
        (error: unknown) => {
          if (error instanceof NoProvider) return finish(NO_PROVIDER_WAIT_MS);
          if (!this.#closed)
            this.tools.log.warn(
              { err: error, stream: this.state.stream.address },
              "a backfill read failed and will be retried",
            );
          finish(FAILURE_WAIT_MS);
        },
      );
  }

  async #take(span: Span, manner: "resume" | "scout"): Promise<Reading> {
    const reading = await readSpan(this.tools, streamRequest(this.state.stream, span, "backfill", manner));
    if (!reading || this.#closed) throw new NoProvider();
    await this.state.apply(reading);
    return reading;
  }

  async #read(hole: Span): Promise<void> {
    let reading = await this.#take(hole, "resume");
    // A gap stays a hole, so starting again from its start would never get past a part that no provider has.
    while (reading.hasMore && isEmpty(reading.complete) && !isEmpty(reading.unavailable))
      reading = await this.#take({ after: reading.unavailable.through, through: hole.through }, "resume");
    const { hasMore, complete, quiet, ceiling, firstPageMs, member } = reading;
    if (hasMore) {
      const isWorthSharing = firstPageMs >= SLOW_PAGE_MS && !member.source.provider.budget.isTight;
      this.#stride = isWorthSharing
        ? Math.max(1, lastWholeLedger(complete.through) - lastWholeLedger(complete.after))
        : undefined;
      if (!this.state.stream.backlogSince)
        await this.state.change((db, stream) => noteBacklog(db, stream, ledgersLeft(stream, ceiling)));
      return;
    }
    if (hole.through === this.boundary && this.onCaughtUp) return this.onCaughtUp();
    const isBelieved = quiet.through === hole.through && this.#schedule.isSettled(hole, ceiling);
    // With a deposit past the hole, some backend can prove its end, and no empty page is needed.
    if (isBelieved && !(await hasDepositsAfter(this.tools.db, this.state.stream, hole.through))) {
      await this.state.change((db, stream) => markCovered(db, stream, quiet));
    }
    this.#schedule.rest(hole);
  }

  /** Reads one run from the middle of a hole. That cuts it in two, and each part then has a reader. */
  async #scout(hole: Span, middle: bigint): Promise<void> {
    const { complete } = await this.#take({ after: middle, through: hole.through }, "scout");
    if (isEmpty(complete)) this.#barren.set(hole.through, middle);
    // What it left before its first record is known to hold nothing worth another scout.
    else if (complete.after > middle) this.#barren.set(complete.after, middle);
  }

  #endBacklog(): Promise<void> {
    this.#barren.clear();
    return this.state.change((db, stream) => noteBacklog(db, stream, null));
  }
}

class NoProvider extends Error {}
