import type { StreamKind } from "../../domain/ranges/kind.ts";
import { STREAM_KINDS } from "../../domain/ranges/kind.ts";
import type { Settings } from "../../platform/config/settings.ts";
import type { ProcessFindings } from "../../platform/findings/process-findings.ts";
import type { Closable } from "../../platform/loop/loop.ts";
import { every } from "../../platform/loop/loop.ts";
import { liveInstances } from "../../store/history/heartbeats.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { activeStreams } from "../../store/streams/streams.ts";
import { BackfillSlots } from "./backfill.ts";
import { Checkpoints } from "./checkpoints.ts";
import { Follower } from "./follower.ts";
import { watchProviders } from "./provider-watcher.ts";
import { ReadAhead } from "./read-ahead.ts";
import { SharedFeed } from "./shared-feed.ts";
import type { PollerTools } from "./stream-state.ts";
import { TipWatcher } from "./tip-watcher.ts";

const SHARING_INTERVAL_MS = 2000;
/** A tip that stands still is never a reason not to read. */
const MAX_IDLE_MS = 7000;
/** Reading more wallets than this one by one would not fit in 3,600 requests an hour. */
const MAX_WALLETS_ALONE = 2;

/** Keeps a follower running for each stream in this instance's share. */
export class Poller implements Closable {
  readonly #followers = new Map<string, Follower>();
  readonly #tipWatchers = new Map<StreamKind, TipWatcher>();
  readonly #tools: PollerTools;
  readonly #checkpoints: Checkpoints;
  readonly #slots: BackfillSlots;
  readonly #feed: SharedFeed;
  readonly #parts: Closable[];

  constructor(
    tools: Pick<PollerTools, "db" | "queues" | "pool" | "log"> & { findings: ProcessFindings },
    private readonly instance: string,
    private readonly settings: Settings,
  ) {
    const { db, queues, pool, log } = tools;
    const readAhead = new ReadAhead(
      db,
      queues,
      log,
      () => this.#all.map(({ state }) => state),
      () => this.#wakeAll(),
    );
    this.#checkpoints = new Checkpoints(db, pool, log);
    this.#slots = new BackfillSlots(settings.BACKFILL_CONCURRENCY);
    this.#tools = {
      ...tools,
      ceiling: (member, mustAsk) => this.#checkpoints.ceiling(member, mustAsk),
      isFull: (state, part) => readAhead.isFull(state, part),
      onCut: () => {
        for (const watcher of this.#tipWatchers.values()) watcher.lookNow();
      },
    };
    this.#feed = new SharedFeed(
      this.#tools,
      () => this.#all.filter(({ isOnFeed }) => isOnFeed),
      this.#idleMs,
    );
    const sharing = every(SHARING_INTERVAL_MS, "loading streams", log, () => this.#takeShare());
    const providers = watchProviders(
      tools,
      () => [...this.#tipWatchers.keys()],
      () => {
        for (const [kind, watcher] of this.#tipWatchers)
          watcher.notice(Math.max(...pool.serving(kind).map(({ head }) => head?.latest ?? 0)));
      },
    );
    this.#parts = [
      sharing,
      queues.onStreamsChanged(() => sharing.wake()),
      providers,
      readAhead.loop,
      this.#feed.loop,
    ];
  }

  async close(): Promise<void> {
    const closing = this.#parts.map((part) => part.close());
    // Ends the requests under way. What they would have read is simply still unread.
    await this.#tools.pool.close();
    await Promise.all(closing);
    await Promise.all([...this.#all, ...this.#tipWatchers.values()].map((part) => part.close()));
  }

  get #all(): Follower[] {
    return [...this.#followers.values()];
  }

  get #idleMs(): number {
    return this.settings.POLL_INTERVAL_MS ?? MAX_IDLE_MS;
  }

  #wakeAll(): void {
    this.#wakeTails(...STREAM_KINDS);
    for (const { backfill } of this.#all) backfill.advance();
  }

  #wakeTails(...kinds: StreamKind[]): void {
    if (kinds.includes("wallet")) this.#feed.loop.wake();
    for (const follower of this.#all) if (kinds.includes(follower.state.stream.kind)) follower.wake();
  }

  /** No lock is needed: while two pollers disagree about who is alive, a stream is merely read twice. */
  async #takeShare(): Promise<void> {
    const { db } = this.#tools;
    const pollers = [...new Set([this.instance, ...(await liveInstances(db, "poller"))])].sort();
    const asOf = performance.now();
    const streams = await activeStreams(db);
    const usesFeed = streams.filter(({ kind }) => kind === "wallet").length > MAX_WALLETS_ALONE;
    const isOnFeed = ({ kind }: Stream): boolean => usesFeed && kind === "wallet";
    const isOurs = (stream: Stream): boolean =>
      pollers[isOnFeed(stream) ? 0 : stream.id % pollers.length] === this.instance;
    const share = new Map(streams.filter(isOurs).map((stream) => [stream.address, stream]));

    for (const [address, follower] of this.#followers) {
      const stream = share.get(address);
      if (stream?.generation === follower.state.stream.generation && isOnFeed(stream) === follower.isOnFeed)
        continue;
      this.#followers.delete(address);
      void follower.close();
      // A rewind or a halt may be the cause, and what was vouched for before it no longer stands.
      this.#checkpoints.forget();
    }
    for (const [address, stream] of share) {
      const follower =
        this.#followers.get(address) ??
        new Follower(stream, this.#tools, this.#slots, isOnFeed(stream) ? undefined : this.#idleMs);
      if (!this.#followers.has(address) && follower.isOnFeed) this.#feed.loop.wake();
      this.#followers.set(address, follower);
      follower.state.update(stream, asOf);
      follower.backfill.advance();
    }
    this.#watchTips(new Set([...share.values()].map(({ kind }) => kind)));
  }

  #watchTips(kinds: Set<StreamKind>): void {
    for (const [kind, watcher] of this.#tipWatchers)
      if (!kinds.has(kind) && this.#tipWatchers.delete(kind)) void watcher.close();
    for (const kind of kinds) {
      if (this.#tipWatchers.has(kind)) continue;
      this.#tipWatchers.set(
        kind,
        new TipWatcher(this.#tools, kind, this.settings.POLL_INTERVAL_MS, this.#tools.log, () =>
          this.#wakeTails(kind),
        ),
      );
    }
  }
}
