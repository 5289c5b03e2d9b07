import type { Logger } from "../../platform/log/logger.ts";
import { Loop } from "../../platform/loop/loop.ts";
import type { Queues } from "../../platform/queues/queues.ts";
import type { Database } from "../../store/db/database.ts";
import { streamsById } from "../../store/streams/streams.ts";
import type { StreamState } from "./stream-state.ts";

/**
 * Records in flight: enough for one stream to keep four store-writers busy.
 * New ledgers may go past a backfill's limits, so that they are not kept waiting by it.
 */
const LIMITS = { backfill: { stream: 15_000, poller: 20_000 }, tail: { stream: 22_000, poller: 35_000 } };
const EAGER_MS = 20;
const RELAXED_MS = 1000;

/** Bounds the jobs in flight: it learns which have committed, and gives up on those that Redis has lost. */
export class ReadAhead {
  readonly loop: Loop;
  #waitingSince: number | undefined;

  constructor(
    private readonly db: Database,
    private readonly queues: Queues,
    private readonly log: Logger,
    private readonly states: () => StreamState[],
    private readonly onRoom: () => void,
  ) {
    this.loop = new Loop("following jobs in flight", log, () => this.#settle());
  }

  get records(): number {
    return this.states().reduce((sum, { inFlight }) => sum + inFlight.records, 0);
  }

  isFull(state: StreamState | undefined, part: keyof typeof LIMITS): boolean {
    if ((state?.inFlight.records ?? 0) < LIMITS[part].stream && this.records < LIMITS[part].poller)
      return false;
    if (this.#waitingSince === undefined) this.loop.wake();
    this.#waitingSince ??= Date.now();
    return true;
  }

  async #settle(): Promise<number> {
    const busy = this.states().filter(({ inFlight }) => inFlight.flights.length > 0);
    const before = this.records;
    // Redis is asked first, so that a job which commits in between is not taken for lost.
    const overdue = busy.map(({ inFlight }) => inFlight.takeOverdue());
    const underWay = overdue.some((flights) => flights.length > 0) ? await this.queues.underWay() : new Set();
    const asOf = performance.now();
    const rows = await streamsById(
      this.db,
      busy.map(({ stream }) => stream.id),
    );
    let hasLost = false;
    for (const [index, state] of busy.entries()) {
      state.update(rows.get(state.stream.id), asOf);
      // These were flushed, removed, failed, or dropped for their id.
      const lost = state.inFlight.giveUp(overdue[index]?.filter(({ id }) => !underWay.has(id)) ?? []);
      if (lost > 0) this.log.warn({ stream: state.stream.address, jobs: lost }, "reading lost jobs again");
      hasLost ||= lost > 0;
    }
    const waitingSince = this.#waitingSince;
    const hasRoom = waitingSince !== undefined && (this.records < before || busy.length === 0);
    if (hasRoom) this.#waitingSince = undefined;
    if (hasRoom || hasLost) this.onRoom();
    if (waitingSince === undefined) return RELAXED_MS;
    // Brief while the workers keep up and the streams are few, and growing to a second otherwise.
    return Math.min(
      RELAXED_MS,
      EAGER_MS + busy.length + (Date.now() - (this.#waitingSince ?? Date.now())) / 4,
    );
  }
}
