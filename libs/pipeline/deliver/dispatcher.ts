import type { Closable } from "../../platform/loop/loop.ts";
import { Loop } from "../../platform/loop/loop.ts";
import { pruneAttempts } from "../../store/outbox/attempts.ts";
import { deleteOrphans, endpointsDue } from "../../store/outbox/deliveries.ts";
import { reviveExhausted } from "../../store/outbox/failed-deliveries.ts";
import type { DeliveryTools } from "./delivery-store.ts";
import { Lane, type LaneEvents } from "./lane.ts";

const SWEEP_INTERVAL_MS = 1000;
const MIN_SWEEP_MS = 20;
const ORPHANS_INTERVAL_MS = 5000;
const PRUNE_INTERVAL_MS = 600_000;

/** Sends what the outbox owes. Queue jobs wake it at once, and a sweep finds retries and what Redis forgot. */
export class Dispatcher implements Closable, LaneEvents {
  readonly #lanes = new Map<string, Lane>();
  readonly #sweep: Loop;
  readonly #cleanUp: Loop;
  readonly #orphans: Loop;
  #closed = false;

  constructor(private readonly tools: DeliveryTools) {
    const { db, log, settings } = tools;
    const pruneEveryMs = Math.min(PRUNE_INTERVAL_MS, settings.WEBHOOK_ATTEMPT_RETENTION);
    this.#sweep = new Loop("sweeping the outbox", log, async () => {
      const due = await endpointsDue(db, SWEEP_INTERVAL_MS);
      this.wake(due.filter(({ inMs }) => inMs <= 0).map(({ id }) => id));
      const upcoming = due.map(({ inMs }) => inMs).filter((inMs) => inMs > 0);
      return Math.max(MIN_SWEEP_MS, Math.min(SWEEP_INTERVAL_MS, ...upcoming));
    });
    this.#cleanUp = new Loop("cleaning up the outbox", log, async () => {
      await reviveExhausted(db);
      return (await pruneAttempts(db, settings.WEBHOOK_ATTEMPT_RETENTION)) ? 100 : pruneEveryMs;
    });
    this.#orphans = new Loop("deleting deliveries to deleted endpoints", log, async () =>
      (await deleteOrphans(db)) ? 100 : ORPHANS_INTERVAL_MS,
    );
  }

  wake(endpointIds: string[]): void {
    if (this.#closed) return;
    for (const id of endpointIds) {
      const lane = this.#lanes.get(id);
      if (lane) lane.wake();
      else this.#lanes.set(id, new Lane(id, this.tools, this));
    }
  }

  rescheduled(): void {
    this.#sweep.wake();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(
      [this.#sweep, this.#cleanUp, this.#orphans, ...this.#lanes.values()].map((part) => part.close()),
    );
    await this.tools.sender.close();
  }
}
