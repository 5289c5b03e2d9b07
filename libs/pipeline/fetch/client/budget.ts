// A token bucket for one provider, kept as the time at which its whole burst is back. A configured rate is
// shared through Redis. Otherwise the rate is learnt, and the provider's own count, which its headers
// give, is what the processes share.

import { hash } from "node:crypto";
import pLimit from "p-limit";
import type { Clock } from "../../../platform/loop/clock.ts";
import { pause } from "../../../platform/loop/loop.ts";
import type { TakeShared } from "../../../platform/queues/shared-bucket.ts";
import type { HttpResponse } from "./transport.ts";

/** New ledgers come first, backfills take what they leave, and checks take what is left after that. */
export type Urgency = "tip" | "backfill" | "spare";

export interface BudgetSettings {
  /** Unset, it is learnt. Zero is no budget. */
  perHour: number | undefined;
  burst: number;
  clock: Clock;
  takeShared?: TakeShared;
}

/** The share of the burst that each must leave, until it has waited so long that it queues with the rest. */
const RESERVES = { backfill: { share: 0.2, maxWaitMs: 10_000 }, spare: { share: 0.5, maxWaitMs: 60_000 } };
const TIGHT_SHARE = 0.4;
/** Enough to find a ledger, take its hash and read it. */
const ROUND_REQUESTS = 6;
/** Horizon's default, until its headers show enough use to tell the rate by. */
const USUAL_INTERVAL_MS = 1000;
const MIN_USED_TO_LEARN = 5;
/** Without headers, a 429 lowers the rate by up to half and each answer raises it a little, until it is no limit. */
const BLIND = { burst: 5, firstIntervalMs: 100, minIntervalMs: 5, windowMs: 60_000, margin: 1.1 };
/** Faster once there has been no 429 for a while, since the limit may have been lifted. */
const SPEED_UP = { usual: 0.99, calm: 0.9, calmAfterMs: 10_000 };
const DEFAULT_RETRY_MS = 1000;
const MAX_RETRY_MS = 3_600_000;
/** Timers and clocks round to the millisecond, and a request that is that much early is refused. */
const MARGIN_MS = 10;

const numberIn = (header: unknown): number | undefined =>
  typeof header === "string" && /^\d+(\.\d+)?$/.test(header) ? Number(header) : undefined;

/** A header gives seconds from now, or a Unix time in seconds or milliseconds, or a date. */
function msUntil(header: unknown, now: number): number | undefined {
  const value = numberIn(header) ?? Date.parse(String(header));
  if (Number.isNaN(value)) return undefined;
  return Math.max(0, value < 1e9 ? value * 1000 : (value < 1e12 ? value * 1000 : value) - now);
}

export class Budget {
  /** Nothing is sent before this time, at the provider's request. */
  limitedUntil = 0;
  /** Zero while there is no limit. */
  #intervalMs: number;
  #burst: number;
  #fullAt = 0;
  #unanswered = 0;
  #refusedAt = 0;
  #isFromHeaders = false;
  /** The answers since a 429. The provider had nothing left then, so at the next 429 they give its rate. */
  #served = { since: 0, count: 0 };
  readonly #key: string;
  readonly #oneAtATime = { backfill: pLimit(1), spare: pLimit(1) };

  constructor(
    url: string,
    private readonly settings: BudgetSettings,
    private readonly closed: AbortSignal,
  ) {
    this.#key = `landfall:budget:${hash("sha256", url).slice(0, 16)}`;
    this.#intervalMs = settings.perHour ? 3_600_000 / settings.perHour : 0;
    this.#burst = settings.burst;
  }

  get perHour(): number {
    return this.#intervalMs && Math.round(3_600_000 / this.#intervalMs);
  }

  get remaining(): number | undefined {
    if (this.#intervalMs === 0) return undefined;
    const used = Math.max(0, this.#fullAt - this.settings.clock.now()) / this.#intervalMs;
    return Math.max(0, Math.floor(this.#burst - used));
  }

  get isTight(): boolean {
    return (this.remaining ?? this.#burst) < this.#burst * TIGHT_SHARE;
  }

  /** How long until a new ledger can be read without a wait between its requests. */
  get roundWaitMs(): number {
    const room = this.#burst - Math.min(ROUND_REQUESTS, this.#burst / 2);
    return (
      this.#intervalMs && Math.max(0, this.#fullAt - room * this.#intervalMs - this.settings.clock.now())
    );
  }

  /** Waits for a turn, which `note` ends. Returns false if one at the tip, or the provider's own wait, would take too long. */
  async take(urgency: Urgency, maxWaitMs: number): Promise<boolean> {
    const { clock } = this.settings;
    const limitedMs = (): number => this.limitedUntil + MARGIN_MS - clock.now();
    if (this.closed.aborted || limitedMs() > maxWaitMs) return false;
    if (this.#intervalMs > 0) {
      const isGranted =
        urgency === "tip"
          ? (await this.#try(0, maxWaitMs)) >= 0
          : await this.#oneAtATime[urgency](() => this.#waitBehindOthers(RESERVES[urgency]));
      if (!isGranted) return false;
    } else this.#unanswered++;
    const waitMs = Math.min(limitedMs(), maxWaitMs);
    if (waitMs <= 0) return true;
    await pause(waitMs, this.closed, clock);
    if (!this.settings.perHour) return true;
    // The bucket has filled meanwhile, so all that waited would go at once, on top of a whole burst.
    this.#unanswered--;
    return this.take(urgency, maxWaitMs - waitMs);
  }

  /** Learns from the answer to a request, if there was one. */
  note(response?: HttpResponse): void {
    this.#unanswered--;
    if (!response) return;
    const { status, headers } = response;
    const now = this.settings.clock.now();
    const remaining = numberIn(headers["x-ratelimit-remaining"]);
    const limit = numberIn(headers["x-ratelimit-limit"]);
    const resetMs = msUntil(headers["x-ratelimit-reset"], now);
    const isFirstRefusal = status === 429 && now >= this.limitedUntil;
    // Reset is when the whole burst is back. One request's worth comes back much sooner.
    const waitMs =
      status === 429
        ? (msUntil(headers["retry-after"], now) ?? resetMs ?? DEFAULT_RETRY_MS)
        : remaining === 0 && (resetMs ?? DEFAULT_RETRY_MS) / (limit || 1);
    if (waitMs) this.limitedUntil = Math.max(this.limitedUntil, now + Math.min(waitMs, MAX_RETRY_MS));
    if (this.settings.perHour !== undefined) return;

    if (status === 429) this.#refusedAt = now;
    if (limit && remaining !== undefined) {
      this.#isFromHeaders = true;
      // Some send their hourly rate as the limit, and count only the burst down.
      this.#burst = Math.min(limit, Math.max(this.#burst, this.settings.burst + 1, remaining + 1));
      const used = Math.max(1, this.#burst - remaining);
      const canLearn = resetMs && used >= Math.min(MIN_USED_TO_LEARN, this.#burst);
      this.#intervalMs = canLearn ? resetMs / (used - 0.5) : this.#intervalMs || USUAL_INTERVAL_MS;
      // A 429 says when the next request may go, which is surer than the rate.
      this.#fullAt =
        status === 429
          ? this.limitedUntil + (used - 1 + this.#unanswered) * this.#intervalMs
          : now + (used + this.#unanswered) * this.#intervalMs;
    } else if (isFirstRefusal) {
      this.#isFromHeaders = false;
      this.#burst = BLIND.burst;
      const { since, count } = this.#served;
      const measuredMs = (BLIND.margin * (now - since)) / Math.max(1, count);
      const halvedMs = Math.min(this.#intervalMs * 2 || BLIND.firstIntervalMs, 4 * USUAL_INTERVAL_MS);
      this.#intervalMs = Math.max(this.#intervalMs, Math.min(measuredMs, halvedMs));
      this.#fullAt = now + this.#burst * this.#intervalMs;
      if (now - since > BLIND.windowMs) this.#served = { since: now, count: 0 };
    } else if (status === 200) {
      this.#served.count++;
      const speedUp = now - this.#refusedAt > SPEED_UP.calmAfterMs ? SPEED_UP.calm : SPEED_UP.usual;
      // A limit that headers told of ends with them. The next answer that has them brings it back.
      const factor = this.#isFromHeaders || this.#intervalMs <= BLIND.minIntervalMs ? 0 : speedUp;
      this.#intervalMs *= factor;
      // What has been spent is a number of requests, so it comes back sooner too.
      this.#fullAt = now + Math.max(0, this.#fullAt - now) * factor;
    }
  }

  async #waitBehindOthers({ share, maxWaitMs }: { share: number; maxWaitMs: number }): Promise<boolean> {
    const { clock } = this.settings;
    for (const starvedAt = clock.now() + maxWaitMs; !this.closed.aborted; ) {
      const waitMs = await (clock.now() < starvedAt ? this.#try(share, 0) : this.#try(0, maxWaitMs));
      if (waitMs >= 0) return true;
      await pause(Math.min(-waitMs, 1000), this.closed, clock);
    }
    return false;
  }

  /** Returns the wait of a request that was granted, once it is over, or minus the wait of one that was not. */
  async #try(reserve: number, maxWaitMs: number): Promise<number> {
    const { clock, perHour, takeShared } = this.settings;
    const [intervalMs, room] = [this.#intervalMs, Math.max(1, this.#burst * (1 - reserve))];
    // Nothing may depend on Redis, so without it each process keeps to the rate by itself.
    const shared = perHour ? await takeShared?.(this.#key, intervalMs, room, maxWaitMs) : undefined;
    const now = clock.now();
    const fullInMs = shared ?? Math.max(0, this.#fullAt - now) + intervalMs;
    const waitMs = Math.max(0, Math.ceil(fullInMs - room * intervalMs));
    this.#fullAt = now + fullInMs - (waitMs > maxWaitMs ? intervalMs : 0);
    if (waitMs > maxWaitMs) return -waitMs;
    this.#unanswered++;
    if (waitMs > 0) await pause(waitMs, this.closed, clock);
    return waitMs;
  }
}
