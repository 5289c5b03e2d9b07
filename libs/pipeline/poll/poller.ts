import { STREAM_KINDS, type StreamKind } from "../../domain/ranges/kind.ts";
import { contains } from "../../domain/ranges/spans.ts";
import { type Closable, every, Loop } from "../../platform/loop/loop.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { PipelineContext } from "../context.ts";
import { Checkpoints } from "./checkpoints.ts";
import { type Planned, plan } from "./plan.ts";
import { initialPlan, type Outcome, type PlanEvent, type Read } from "./plan-state.ts";
import { fetchRead, passOn } from "./run-read.ts";
import { TipWatcher } from "./tip-watcher.ts";

const LOAD_INTERVAL_MS = 2000;
const JOBS_INTERVAL_MS = { full: 20, usual: 1000 };
/** A tip that stands still is never a reason not to read. */
const MAX_IDLE_MS = 7000;

/** Tells `plan` what happens, and starts the reads that it asks for. */
export class Poller implements Closable {
  readonly #plans: Record<StreamKind, Planned & { cancelTimer?(): void }>;
  readonly #checkpoints: Checkpoints;
  readonly #watcher: TipWatcher;
  readonly #loading: Loop;
  readonly #jobs: Loop;
  readonly #subscription: Closable;
  #fullSince: number | undefined;
  #isClosed = false;

  constructor(
    private readonly context: PipelineContext,
    private readonly instance: string,
  ) {
    const { settings, log, clock, queues } = context;
    const empty = initialPlan(settings.POLL_INTERVAL_MS ?? MAX_IDLE_MS, settings.BACKFILL_CONCURRENCY);
    this.#plans = { wallet: plan(empty, { type: "timer" }, 0), contract: plan(empty, { type: "timer" }, 0) };
    this.#checkpoints = new Checkpoints(context);
    this.#watcher = new TipWatcher(context, this.#checkpoints, (kind, ledger) =>
      this.#tell(kind, { type: "tip", ledger }),
    );
    this.#loading = every(LOAD_INTERVAL_MS, "loading streams", log, () => this.#loadShare(), clock);
    this.#jobs = new Loop("following jobs in flight", log, () => this.#followJobs(), clock);
    this.#subscription = queues.onStreamsChanged(() => this.#loading.wake());
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const kind of STREAM_KINDS) this.#plans[kind].cancelTimer?.();
    // Closing the pool ends the requests under way. What they would have read is simply still unread.
    const parts = [this.#loading, this.#jobs, this.#subscription, this.#watcher, this.context.pool];
    await Promise.all(parts.map((part) => part.close()));
  }

  #tell(kind: StreamKind, event: PlanEvent): void {
    if (this.#isClosed) return;
    const { clock } = this.context;
    const before = this.#plans[kind];
    const next = plan(before.state, event, clock.now());
    before.cancelTimer?.();
    const onTimer = (): void => this.#tell(kind, { type: "timer" });
    this.#plans[kind] = {
      ...next,
      cancelTimer: next.wakeAt < Infinity ? clock.after(next.wakeAt - clock.now(), onTimer) : undefined,
    };
    if (next.isFull && !before.isFull) this.#jobs.wake();
    for (const read of next.reads)
      void this.#read(kind, read).then((outcome) => this.#tell(kind, { type: "read", read, outcome }));
  }

  async #read(kind: StreamKind, read: Read): Promise<Outcome | undefined> {
    try {
      const reading = await fetchRead(this.#checkpoints, read);
      if (!reading || this.#isClosed || !this.#plans[kind].state.reads.includes(read)) return undefined;
      if (reading.isCut && read.lane) this.#watcher.lookNow(kind);
      return await passOn(this.context, read, reading);
    } catch (error) {
      if (!this.#isClosed)
        this.context.log.warn(
          { err: error, stream: read.members[0]?.stream.address },
          "a read failed and will be retried",
        );
      return undefined;
    }
  }

  /** No lock is needed: while two pollers disagree about who is alive, a stream is merely read twice. */
  async #loadShare(): Promise<void> {
    const { store, clock, pool, log } = this.context;
    const pollers = [...new Set([this.instance, ...(await store.liveInstances("poller"))])].sort();
    // Wallets stay together, since each poller that reads one must also watch the tip, from the same budget.
    const isOurs = ({ kind, id }: Stream): boolean =>
      pollers[kind === "wallet" ? 0 : id % pollers.length] === this.instance;
    const askedAt = clock.now();
    const share = (await store.activeStreams()).filter(isOurs);
    const generations = new Map(share.map(({ id, generation }) => [id, generation]));
    const known = STREAM_KINDS.flatMap((kind) => [...this.#plans[kind].state.streams.values()]);
    // A rewind or a halt may be the cause, and the hashes that were checked before it no longer stand.
    if (known.some(({ id, generation }) => generations.get(id) !== generation)) this.#checkpoints.forget();
    const caughtUp: Stream[] = [];
    for (const kind of STREAM_KINDS) {
      const streams = share.filter((stream) => stream.kind === kind);
      const lostBefore = new Set(this.#plans[kind].state.lost);
      this.#tell(kind, { type: "streams", streams, oldest: pool.oldest(kind), askedAt });
      this.#watcher.watch(kind, streams.length > 0);
      const { holes, state } = this.#plans[kind];
      const lost = new Set(state.lost.filter((flight) => !lostBefore.has(flight)).map(({ id }) => id));
      if (lost.size > 0) log.warn({ jobs: lost.size }, "reading lost jobs again");
      const behind = new Set(
        holes.flatMap(({ stream, span }) => (contains(stream.gaps, span) ? [] : stream.id)),
      );
      if (state.tip > 0)
        caughtUp.push(...streams.filter(({ id, backlogSince }) => backlogSince && !behind.has(id)));
    }
    if (caughtUp.length > 0) await store.noteBacklog(caughtUp.map((stream) => ({ stream, ledgers: null })));
  }

  /** Most jobs are seen to have committed when their streams are next loaded, so Redis is seldom asked. */
  async #followJobs(): Promise<number> {
    const { queues, clock } = this.context;
    const askedAt = clock.now();
    const isFull = (): boolean => STREAM_KINDS.some((kind) => this.#plans[kind].isFull);
    const flights = STREAM_KINDS.flatMap((kind) => this.#plans[kind].state.flights);
    const isOverdue = flights.some(({ retryAt, endedAt }) => !endedAt && retryAt <= askedAt);
    if (isFull() || isOverdue) {
      const underWay = await queues.underWay();
      for (const kind of STREAM_KINDS) this.#tell(kind, { type: "jobs", underWay, askedAt });
      if (isOverdue && !isFull()) this.#loading.wake();
    }
    // Brief while the workers keep up, and growing to a second otherwise.
    this.#fullSince = isFull() ? (this.#fullSince ?? askedAt) : undefined;
    return Math.min(JOBS_INTERVAL_MS.usual, JOBS_INTERVAL_MS.full + (askedAt - (this.#fullSince ?? 0)) / 4);
  }
}
