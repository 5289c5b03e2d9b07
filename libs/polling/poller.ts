import type { Closable } from "../queues/queues.ts";
import { every } from "../runtime/loop.ts";
import { liveInstances } from "../store/heartbeats.ts";
import { recordTip } from "../store/installation.ts";
import { activeStreams } from "../store/streams.ts";
import { Follower, type FollowerTools } from "./follower.ts";
import { watchTip } from "./tip-watcher.ts";

const REFRESH_INTERVAL_MS = 1000;

/** A tip that stands still is never a reason not to read. */
const LONGEST_IDLE_MS = 7000;

/** Keeps a follower running for each stream in this instance's share. */
export class Poller implements Closable {
  readonly #followers = new Map<string, Follower>();
  readonly #tools: FollowerTools;
  readonly #loops: Closable[];

  constructor(
    tools: Omit<FollowerTools, "idleMs" | "totalInFlight">,
    private readonly instance: string,
    fixedIntervalMs: number | undefined,
  ) {
    this.#tools = {
      ...tools,
      idleMs: fixedIntervalMs ?? LONGEST_IDLE_MS,
      totalInFlight: () =>
        [...this.#followers.values()].reduce((sum, { inFlight }) => sum + inFlight.records, 0),
    };
    const sharing = every(REFRESH_INTERVAL_MS, "loading streams", tools.log, () => this.#takeShare());
    this.#loops = [
      sharing,
      tools.queues.onStreamsChanged(() => sharing.wake()),
      watchTip(
        tools.pool,
        () => [...new Set([...this.#followers.values()].map(({ kind }) => kind))],
        fixedIntervalMs,
        tools.log,
        async (ledger) => {
          for (const follower of this.#followers.values()) follower.wake();
          await recordTip(tools.db, ledger);
        },
      ),
    ];
  }

  async close(): Promise<void> {
    const loopsClosed = Promise.all(this.#loops.map((loop) => loop.close()));
    // Ends the requests under way. What they would have read is simply still unread.
    await this.#tools.pool.close();
    await loopsClosed;
    await Promise.all([...this.#followers.values()].map((follower) => follower.close()));
  }

  /** No lock is needed: while two pollers disagree about who is alive, a stream is merely read twice. */
  async #takeShare(): Promise<void> {
    const { db } = this.#tools;
    const pollers = [...new Set([this.instance, ...(await liveInstances(db, "poller"))])].sort();
    const asOf = performance.now();
    const streams = await activeStreams(db);
    const share = new Map(
      streams
        .filter(({ id }) => pollers[id % pollers.length] === this.instance)
        .map((stream) => [stream.address, stream]),
    );
    for (const [address, follower] of this.#followers) {
      if (share.get(address)?.generation === follower.generation) continue;
      this.#followers.delete(address);
      void follower.close();
    }
    for (const [address, stream] of share) {
      const follower = this.#followers.get(address) ?? new Follower(stream, this.#tools);
      this.#followers.set(address, follower);
      follower.update(stream, asOf);
      follower.checkForHoles();
    }
  }
}
