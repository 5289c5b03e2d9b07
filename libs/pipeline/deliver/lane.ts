import { Loop } from "../../platform/loop/loop.ts";
import { releaseDeliveries } from "../../store/outbox/deliveries.ts";
import {
  type ClaimedDelivery,
  DeliveryStore,
  type DeliveryTools,
  type Sent,
  START_WITHIN_MS,
} from "./delivery-store.ts";
import { FAILING_AFTER_MS } from "./endpoint-findings.ts";
import { isThrottled } from "./rate-limit.ts";
import { isSuccess } from "./sender.ts";

const MAX_CLAIM = 500;
const GROUPING_MS = 25;
const PACING_STEP_MS = 100;
const IDLE_MS = 3_600_000;

export interface LaneEvents {
  wake(endpointIds: string[]): void;
  /** A retry has been scheduled, perhaps sooner than the next sweep. */
  rescheduled(): void;
}

/** One endpoint's traffic in one process. Lanes share no socket or slot, so a hanging receiver holds up only itself. */
export class Lane {
  readonly #store: DeliveryStore;
  readonly #loop: Loop;
  readonly #open = new Set<Promise<void>>();
  #waiting: ClaimedDelivery[] = [];
  #sent: Sent[] = [];
  #mayHaveMore = true;
  /** An answer that is not recorded yet asks to slow down. */
  #isThrottled = false;
  #silentSince = 0;
  #claimSize: number;
  #groupTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly id: string,
    private readonly tools: DeliveryTools,
    private readonly events: LaneEvents,
  ) {
    this.#store = new DeliveryStore(id, tools);
    this.#claimSize = tools.settings.WEBHOOK_CONCURRENCY;
    this.#loop = new Loop("delivering", tools.log.child({ endpoint: id }), () => this.#step());
  }

  wake(): void {
    this.#mayHaveMore = true;
    this.#loop.wake();
  }

  /** Finishes the requests under way, and gives back the rest. */
  async close(): Promise<void> {
    await this.#loop.close();
    await this.#giveBack();
    await Promise.all(this.#open);
    await this.#record();
  }

  async #step(): Promise<number> {
    const oldest = this.#waiting[0];
    if (oldest && isStale(oldest)) await this.#giveBack();
    // Claiming first keeps the sockets busy while the answers are recorded, unless those may flag the endpoint.
    if (!this.#sent.every(({ attempt }) => isSuccess(attempt))) await this.#record();
    const isPaced = this.#mayHaveMore && this.#hasRoom() && (await this.#claim());
    await this.#record();
    const silentMs = this.#open.size > 0 ? Date.now() - this.#silentSince : 0;
    if (silentMs >= FAILING_AFTER_MS) await this.#store.noteSilence(silentMs);
    if (isPaced) return PACING_STEP_MS;
    return this.#waiting.length + this.#open.size > 0 ? START_WITHIN_MS : IDLE_MS;
  }

  #hasRoom(): boolean {
    const held = this.#waiting.length + this.#open.size;
    return held <= this.#claimSize / 2 || held < this.tools.settings.WEBHOOK_CONCURRENCY;
  }

  async #claim(): Promise<boolean> {
    this.#mayHaveMore = false;
    const limit = this.#claimSize - this.#waiting.length - this.#open.size;
    const { claims, isPaced } = await this.#store.claim(limit);
    this.#mayHaveMore ||= claims.length >= limit || isPaced;
    this.#waiting.push(...claims);
    this.#startWaiting();
    return isPaced;
  }

  #startWaiting(): void {
    while (!this.#isThrottled && this.#open.size < this.tools.settings.WEBHOOK_CONCURRENCY) {
      const claim = this.#waiting[0];
      if (!claim || isStale(claim)) return;
      this.#waiting.shift();
      if (this.#open.size === 0) this.#silentSince = Date.now();
      const request = this.tools.sender
        .send(claim.target, claim.delivery.eventId, claim.delivery.body)
        .then((attempt) => {
          this.#open.delete(request);
          this.#sent.push({ ...claim, attempt });
          this.#silentSince = Date.now();
          this.#isThrottled ||= isThrottled(attempt);
          this.#afterAnswer(isSuccess(attempt) && attempt.durationMs < START_WITHIN_MS / 20);
        });
      this.#open.add(request);
    }
  }

  /** A quick receiver earns larger claims, which spread the cost of each query over more deliveries. */
  #afterAnswer(wasQuick: boolean): void {
    const concurrency = this.tools.settings.WEBHOOK_CONCURRENCY;
    const ceiling = Math.max(concurrency, Math.min(MAX_CLAIM, concurrency * 8));
    this.#claimSize = wasQuick ? Math.min(ceiling, this.#claimSize + 1) : concurrency;
    this.#startWaiting();
    const held = this.#waiting.length + this.#open.size;
    if (held === 0 || (this.#mayHaveMore && held <= this.#claimSize / 2)) this.#loop.wake();
    else this.#groupTimer ??= setTimeout(() => this.#loop.wake(), GROUPING_MS);
  }

  async #record(): Promise<void> {
    clearTimeout(this.#groupTimer);
    this.#groupTimer = undefined;
    // If this fails the answers are forgotten: the leases run out, and the deliveries are sent again.
    const sent = this.#sent.splice(0);
    if (sent.length === 0) return;
    // These were claimed at the old rate. They go back once the new one is stored.
    const unsent = this.#isThrottled ? this.#waiting.splice(0) : [];
    this.#isThrottled = false;
    const { wakeUp, isFlagged } = await this.#store.record(sent);
    await this.#giveBack(unsent);
    if (isFlagged) await this.#giveBack();
    this.events.wake(wakeUp.endpoints);
    if (
      sent.some(({ attempt, delivery, wasFlagged }) => !isSuccess(attempt) || delivery.isEarly || wasFlagged)
    ) {
      this.events.rescheduled();
    }
  }

  #giveBack(unsent = this.#waiting.splice(0)): Promise<void> {
    return releaseDeliveries(
      this.tools.db,
      this.id,
      unsent.map(({ delivery }) => delivery),
    );
  }
}

const isStale = ({ claimedAt }: ClaimedDelivery): boolean =>
  Date.now() - claimedAt.getTime() >= START_WITHIN_MS;
