export interface RateLimit {
  perHour: number;
  /** Horizon's setting: an idle client may send this many requests and one more at once. */
  burst: number;
  /** How `X-RateLimit-Reset` is given. By default as Horizon does, in seconds from now. */
  reset?: "seconds" | "unix";
  /** A bare 429, and no word of the limit on other answers. */
  omitsHeaders?: boolean;
}

/** A token bucket that starts full, with Horizon's headers. None of them states the hourly rate. */
export class RateLimiter {
  #spent = 0;
  #checkedAtMs = -Infinity;

  take(limit: RateLimit, nowMs: number): { allowed: boolean; headers: Record<string, string> } {
    const secondsPerToken = 3600 / limit.perHour;
    const capacity = limit.burst + 1;
    this.#spent = Math.max(0, this.#spent - (nowMs - this.#checkedAtMs) / 1000 / secondsPerToken);
    this.#checkedAtMs = nowMs;
    const shortfall = this.#spent + 1 - capacity;
    const allowed = shortfall <= 0;
    if (allowed) this.#spent++;
    if (limit.omitsHeaders) return { allowed, headers: {} };

    const resetFrom = limit.reset === "unix" ? nowMs / 1000 : 0;
    const headers = {
      "x-ratelimit-limit": String(capacity),
      "x-ratelimit-remaining": String(Math.max(0, Math.floor(capacity - this.#spent))),
      "x-ratelimit-reset": String(Math.ceil(resetFrom + this.#spent * secondsPerToken)),
      ...(allowed ? {} : { "retry-after": String(Math.ceil(shortfall * secondsPerToken)) }),
    };
    return { allowed, headers };
  }
}
