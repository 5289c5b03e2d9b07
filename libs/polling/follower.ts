import type { Queues } from "../queues/queues.ts";
import type { Logger } from "../runtime/logger.ts";
import { Loop } from "../runtime/loop.ts";
import type { SourcePool } from "../sources/source-pool.ts";
import { ledgerEnd } from "../stellar/toid.ts";
import type { Database } from "../store/database.ts";
import type { Stream } from "../store/schema/streams.ts";
import { findStream, markCovered, markQuiet, markUnavailable } from "../store/streams.ts";
import { ledgersOf, unread } from "../streams/progress.ts";
import { holds, later, type Span, without } from "../streams/spans.ts";
import { HoleSchedule } from "./hole-schedule.ts";
import { InFlight } from "./in-flight.ts";
import { rawJobsFor } from "./raw-jobs.ts";
import { type Reading, readSpan } from "./read-span.ts";

export interface FollowerTools {
  db: Database;
  queues: Queues;
  pool: SourcePool;
  log: Logger;
  /** The wait at the tip, unless a new ledger ends it. */
  idleMs: number;
  /** Records in flight over all of this poller's streams. */
  totalInFlight(): number;
}

const STREAM_READ_AHEAD = 6000;
const POLLER_READ_AHEAD = 15_000;
const FULL_WINDOW_WAIT_MS = 15;
const NO_PROVIDER_WAIT_MS = 250;
const UNTIL_WOKEN_MS = 60_000;

/** Reads whatever one generation of one stream lacks: its tail, and the holes that lost jobs leave. */
export class Follower {
  readonly inFlight: InFlight;
  #stream: Stream;
  #streamAsOf = 0;
  #blockedSince: number | undefined;
  readonly #schedule = new HoleSchedule();
  readonly #tail: Loop;
  readonly #holes: Loop;

  constructor(
    stream: Stream,
    private readonly tools: FollowerTools,
  ) {
    this.#stream = stream;
    this.inFlight = new InFlight(tools.queues);
    const log = tools.log.child({ stream: stream.address });
    this.#tail = new Loop("reading a stream", log, () => this.#readTail());
    this.#holes = new Loop("repairing a stream", log, () => this.#mendHoles());
  }

  get kind(): Stream["kind"] {
    return this.#stream.kind;
  }

  get generation(): string {
    return this.#stream.generation;
  }

  /** Takes the stream's row as a query begun at that time found it. Answers can arrive out of order. */
  update(stream: Stream | undefined, asOf: number): void {
    if (stream?.generation !== this.generation || asOf < this.#streamAsOf) return;
    this.#stream = stream;
    this.#streamAsOf = asOf;
    this.inFlight.settle(stream.covered);
  }

  checkForHoles(): void {
    if (this.inFlight.flights.length > 0 || this.#dueHoles().length > 0) this.#holes.wake();
  }

  wake(): void {
    this.#tail.wake();
  }

  async close(): Promise<void> {
    await Promise.all([this.#tail.close(), this.#holes.close()]);
  }

  #unread(): Span[] {
    return unread(this.#stream, this.inFlight.flights);
  }

  /** What lost jobs and a moved start have left unread, and the parts of gaps that a provider now has. */
  #dueHoles(): Span[] {
    const oldest = this.tools.pool.oldest(this.#stream.kind);
    const fillable = this.#stream.gaps.flatMap(({ after, through }) =>
      oldest === undefined
        ? []
        : without({ after: later(after, ledgerEnd(oldest - 1)), through }, this.inFlight.flights),
    );
    return this.#schedule.due([...this.#unread().slice(0, -1), ...fillable]);
  }

  async #follow(query: () => Promise<Stream | undefined>): Promise<void> {
    const asOf = performance.now();
    this.update(await query(), asOf);
  }

  #refresh(): Promise<void> {
    return this.#follow(() => findStream(this.tools.db, this.#stream.address));
  }

  #isFull(): boolean {
    const own = this.inFlight.records;
    return own >= STREAM_READ_AHEAD || (own > 0 && this.tools.totalInFlight() >= POLLER_READ_AHEAD);
  }

  async #isBlocked(): Promise<boolean> {
    if (this.#isFull()) await this.#refresh();
    this.#blockedSince = this.#isFull() ? (this.#blockedSince ?? Date.now()) : undefined;
    return this.#blockedSince !== undefined;
  }

  /** Brief while workers keep up, and growing to a second when they are away. */
  #blockedWaitMs(): number {
    return Math.min(1000, FULL_WINDOW_WAIT_MS + (Date.now() - (this.#blockedSince ?? 0)) / 4);
  }

  async #readTail(): Promise<number> {
    if (await this.#isBlocked()) return this.#blockedWaitMs();
    const tail = this.#unread().at(-1);
    const reading = tail && (await this.#read(tail));
    if (!reading) return NO_PROVIDER_WAIT_MS;
    return reading.hasMore ? 0 : this.tools.idleMs;
  }

  async #mendHoles(): Promise<number> {
    const missing = await this.inFlight.findMissing();
    if (missing.length > 0) {
      await this.#refresh();
      const lost = this.inFlight.giveUp(missing);
      if (lost > 0)
        this.tools.log.warn({ stream: this.#stream.address, jobs: lost }, "reading lost jobs again");
      this.#tail.wake();
    }
    const [hole] = this.#dueHoles();
    if (!hole) return UNTIL_WOKEN_MS;
    if (await this.#isBlocked()) return this.#blockedWaitMs();
    const reading = await this.#read(hole);
    if (!reading) return NO_PROVIDER_WAIT_MS;
    if (reading.hasMore || reading.complete.through === hole.through) return 0;
    if (reading.quiet.through === hole.through && this.#schedule.isSettled(hole, reading.tip)) {
      await this.#follow(() => markCovered(this.tools.db, this.#stream, reading.quiet));
    }
    this.#schedule.rest(hole);
    return 0;
  }

  /** Reads the start of a span and passes on what that settles. Returns nothing if no provider is working. */
  async #read(span: Span): Promise<Reading | undefined> {
    const { db, pool, log } = this.tools;
    const stream = this.#stream;
    const reading = await readSpan(pool, stream, span);
    if (!reading) return undefined;
    const { provider, unavailable, complete, quiet, records } = reading;
    if (unavailable.after < unavailable.through) {
      log.error(
        { stream: stream.address, provider, ...ledgersOf(unavailable) },
        "gap: no provider has these ledgers",
      );
      await this.#follow(() => markUnavailable(db, stream, unavailable));
    }
    if (complete.after < complete.through)
      await this.inFlight.enqueue(rawJobsFor(stream, provider, complete, records));
    if (!holds(stream.quiet, quiet)) await this.#follow(() => markQuiet(db, stream, quiet));
    return reading;
  }
}
