import { isEmpty, max } from "../../domain/ranges/spans.ts";
import { ledgerEnd } from "../../domain/stellar/toid.ts";
import { Loop } from "../../platform/loop/loop.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { NO_PROVIDER_WAIT_MS, readSpan, streamRequest } from "../fetch/read-span.ts";
import { Backfill, type BackfillSlots } from "./backfill.ts";
import { type PollerTools, StreamState } from "./stream-state.ts";

/** Reads one generation of one stream. A wallet on the shared feed has no tail loop of its own. */
export class Follower {
  readonly state: StreamState;
  readonly backfill: Backfill;
  readonly #tail: Loop | undefined;

  constructor(
    stream: Stream,
    private readonly tools: PollerTools,
    slots: BackfillSlots,
    /** The wait at the tip, unless a new ledger ends it. Unset on the shared feed. */
    idleMs: number | undefined,
  ) {
    this.state = new StreamState(stream, tools);
    const takeTailBack = (): void => {
      this.backfill.boundary = undefined;
      this.wake();
    };
    this.backfill = new Backfill(this.state, tools, slots, idleMs === undefined ? undefined : takeTailBack);
    if (idleMs !== undefined)
      this.#tail = new Loop("reading a stream", tools.log.child({ stream: stream.address }), () =>
        this.#readTail(idleMs),
      );
  }

  get isOnFeed(): boolean {
    return this.#tail === undefined;
  }

  wake(): void {
    this.#tail?.wake();
  }

  async close(): Promise<void> {
    this.backfill.close();
    await this.#tail?.close();
  }

  async #readTail(idleMs: number): Promise<number> {
    const { state, backfill, tools } = this;
    if (tools.isFull(state, "tail")) return idleMs;
    const { after, through } = state.tail;
    const start = max(after, backfill.boundary ?? after);
    const reading = await readSpan(
      tools,
      streamRequest(state.stream, { after: start, through }, "tip", start > after ? "scout" : "resume"),
    );
    if (!reading) return NO_PROVIDER_WAIT_MS;
    await state.apply(reading);
    if (start > after && !isEmpty(reading.complete)) backfill.boundary = undefined;
    if (reading.hasMore && reading.complete.through < ledgerEnd(reading.ceiling - 2))
      backfill.boundary = ledgerEnd(reading.ceiling);
    backfill.advance();
    return reading.hasMore ? 0 : idleMs;
  }
}
