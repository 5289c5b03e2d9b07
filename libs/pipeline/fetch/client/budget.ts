import { hash } from "node:crypto";
import type { Redis } from "ioredis";
import pLimit from "p-limit";
import { pause } from "../../../platform/loop/loop.ts";

/** New ledgers come first, backfills take what they leave, and checks take what is left after that. */
export type Urgency = "tip" | "backfill" | "spare";

export interface BudgetSettings {
  /** Unset, only a provider that sends rate-limit headers has a budget. Zero is none at all. */
  perHour: number | undefined;
  burst: number;
  redis: () => Redis | undefined;
}

const DEFAULT_PER_HOUR = 3600;
export const TIP_TIMEOUT_MS = 3000;

/** The share of the burst that each urgency must leave for the others. */
const RESERVE: Record<Urgency, number> = { tip: 0, backfill: 0.2, spare: 0.5 };

/** After this long a backfill queues with the rest, so that eager polling cannot starve it. */
const STARVED_MS = 10_000;

// The key holds the time at which the whole burst is back. Returns the wait for a request that
// was granted, or minus the wait for one that was not.
const TAKE = `
  local interval, room, patience = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
  local time = redis.call('TIME')
  local now = time[1] * 1000 + time[2] / 1000
  local full = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + interval
  local wait = math.max(0, math.ceil(full - now - room * interval))
  if wait > patience then return -wait end
  redis.call('SET', KEYS[1], string.format('%.3f', full), 'PX', math.ceil(full - now))
  return wait`;

/** One provider's request budget, shared through Redis by every process that calls it. */
export class Budget {
  /** Whether the last request had to wait. */
  isTight = false;
  #advertised: number | undefined;
  readonly #key: string;
  readonly #oneAtATime = { backfill: pLimit(1), spare: pLimit(1) };

  constructor(
    url: string,
    private readonly settings: BudgetSettings,
    private readonly closed: AbortSignal,
  ) {
    this.#key = `landfall:budget:${hash("sha256", url).slice(0, 16)}`;
  }

  get perHour(): number {
    return this.settings.perHour ?? this.#advertised ?? 0;
  }

  /** Horizon's header gives its burst or its hourly limit, depending on the version. */
  noteLimit(limit: number): void {
    this.#advertised = Math.max(DEFAULT_PER_HOUR, limit);
  }

  async remaining(): Promise<number | undefined> {
    const fullInMs =
      this.perHour === 0
        ? undefined
        : await this.settings
            .redis()
            ?.pttl(this.#key)
            .catch(() => undefined);
    return fullInMs === undefined
      ? undefined
      : Math.max(0, Math.floor(this.settings.burst - (Math.max(0, fullInMs) * this.perHour) / 3_600_000));
  }

  /** Waits for a turn. Returns false if one at the tip would take too long, so that another provider is tried. */
  async take(urgency: Urgency): Promise<boolean> {
    if (this.perHour === 0) return true;
    if (this.closed.aborted) return false;
    if (urgency === "tip") return (await this.#try(0, TIP_TIMEOUT_MS)) >= 0;
    return this.#oneAtATime[urgency](async () => {
      const starvedAt = urgency === "backfill" ? Date.now() + STARVED_MS : Number.POSITIVE_INFINITY;
      for (let waited = false; !this.closed.aborted; waited = true) {
        const waitMs =
          Date.now() < starvedAt ? await this.#try(RESERVE[urgency], 0) : await this.#try(0, STARVED_MS);
        this.isTight = waited;
        if (waitMs >= 0) return true;
        await pause(Math.min(-waitMs, 1000), this.closed);
      }
      return false;
    });
  }

  async #try(reserve: number, patienceMs: number): Promise<number> {
    const room = Math.max(1, this.settings.burst * (1 - reserve));
    // Without Redis the provider's own headers are the only limit, since nothing may depend on Redis.
    const answer = await this.settings
      .redis()
      ?.eval(TAKE, 1, this.#key, 3_600_000 / this.perHour, room, patienceMs)
      .catch(() => 0);
    const waitMs = Number(answer ?? 0);
    if (waitMs > 0) await pause(waitMs, this.closed);
    return waitMs;
  }
}
