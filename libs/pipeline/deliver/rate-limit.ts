/**
 * How fast to send to a receiver that answers 429 or 503.
 *
 * Every answer moves the limit by a fixed step, so dispatchers need share nothing but the limit.
 * It levels off where the steps cancel, at one refusal to six acceptances, and without refusals it grows
 * by two thirds each second. One event can lower it only a few times, however often it is refused.
 *
 * Example: a receiver takes 20 a second. Its first 44 refusals bring the limit down to 1. Six seconds
 * later it is back at 20, and then stays near 23.
 */

const INITIAL_RATE = 50;
const MIN_RATE = 1;
/** Above this the limit is lifted. */
const MAX_RATE = 2000;
const STEP_UP = 0.5;
const STEP_DOWN = 3;
/** An event that is refused more often than this is probably refused for itself. */
const MAX_COUNTED_THROTTLES = 3;
const MAX_PAUSE_MS = 30_000;
const MAX_BURST_MS = 250;
const FIRST_BACKOFF_MS = 500;
const MAX_DOUBLINGS = 20;

export const isThrottled = ({ statusCode }: { statusCode: number | null }): boolean =>
  statusCode === 429 || statusCode === 503;

export interface Throttled {
  /** How often this event had been throttled before. */
  throttles: number;
  retryAfterMs: number;
}

export interface Pace {
  /** Requests a second, or null for no limit. */
  rateLimit: number | null;
  /** Send nothing at all for this long. */
  pauseMs: number;
}

export function nextPace(rateLimit: number | null, accepted: number, throttled: Throttled[]): Pace {
  const counted = throttled.filter(({ throttles }) => throttles < MAX_COUNTED_THROTTLES);
  if (rateLimit === null && counted.length === 0) return { rateLimit, pauseMs: 0 };
  const rate = (rateLimit ?? INITIAL_RATE) + accepted * STEP_UP - counted.length * STEP_DOWN;
  if (rate > MIN_RATE) return { rateLimit: rate > MAX_RATE ? null : rate, pauseMs: 0 };
  // Only now is it clear that Retry-After speaks for the receiver, and not for one event.
  const retryAfterMs = Math.max(0, ...counted.map((each) => each.retryAfterMs));
  return { rateLimit: MIN_RATE, pauseMs: Math.min(MAX_PAUSE_MS, retryAfterMs) };
}

/** How much unused time may be made up for at once. A larger burst would be refused, and cut the limit for nothing. */
export const maxBurstMs = (rate: number): number => Math.max(MAX_BURST_MS, 2000 / rate);

/** How long a throttled event waits, if the retry schedule does not want it sooner. */
export const throttleBackoffMs = (throttles: number): number =>
  FIRST_BACKOFF_MS * 2 ** Math.min(throttles, MAX_DOUBLINGS);
