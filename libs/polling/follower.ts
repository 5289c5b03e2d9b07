import type { Queues } from "../queues/queues.ts";
import type { Logger } from "../runtime/logger.ts";
import { Loop } from "../runtime/loop.ts";
import type { SourcePool } from "../sources/source-pool.ts";
import type { Database } from "../store/database.ts";
import type { Stream } from "../store/schema/streams.ts";
import { findStream, markQuiet, markUnavailable } from "../store/streams.ts";
import { ledgersOf, unread } from "../streams/progress.ts";
import { holds, type Span } from "../streams/spans.ts";
import { InFlight } from "./in-flight.ts";
import { rawJobsFor } from "./raw-jobs.ts";
import { readSpan } from "./read-span.ts";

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

const STREAM_READ_AHEAD = 3000;
const POLLER_READ_AHEAD = 15_000;
const FULL_WINDOW_WAIT_MS = 15;
const NO_PROVIDER_WAIT_MS = 250;
const HOLE_RETRY_MS = 1000;

/** Reads whatever one generation of one stream lacks: its tail, and the holes that lost jobs leave. */
export class Follower {
  readonly inFlight: InFlight;
  #stream: Stream;
  #streamAsOf = 0;
  #blockedSince: number | undefined;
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
    if (this.inFlight.flights.length > 0 || this.#unread().length > 1) this.#holes.wake();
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

  async #readTail(): Promise<number> {
    if (this.#isFull()) await this.#refresh();
    if (this.#isFull()) {
      // Brief while workers keep up, and growing to a second when they are away.
      this.#blockedSince ??= Date.now();
      return Math.min(1000, FULL_WINDOW_WAIT_MS + (Date.now() - this.#blockedSince) / 4);
    }
    this.#blockedSince = undefined;
    const tail = this.#unread().at(-1);
    return tail ? this.#read(tail, this.tools.idleMs) : this.tools.idleMs;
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
    const [hole, tail] = this.#unread();
    if (!hole || !tail || this.#isFull()) return 60_000;
    const waitMs = await this.#read(hole, HOLE_RETRY_MS);
    return this.#unread()[0]?.after === hole.after ? waitMs : 0;
  }

  /** Reads a page of a span, and returns how long to wait before the next. */
  async #read(span: Span, idleMs: number): Promise<number> {
    const { db, pool, log } = this.tools;
    const stream = this.#stream;
    const reading = await readSpan(pool, stream, span);
    if (!reading) return NO_PROVIDER_WAIT_MS;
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
    return reading.hasMore ? 0 : idleMs;
  }
}
