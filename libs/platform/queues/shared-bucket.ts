import type { Redis } from "ioredis";

/**
 * Takes a token from a bucket that all processes share, unless it is more than `maxWaitMs` away. Returns how
 * long the bucket takes to fill with that token gone, taken or not, or nothing if Redis does not answer.
 */
export type TakeShared = (
  key: string,
  intervalMs: number,
  room: number,
  maxWaitMs: number,
) => Promise<number | undefined>;

// The key holds the time at which the whole burst is back.
const TAKE = `
  local interval, room, max_wait = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
  local time = redis.call('TIME')
  local now = time[1] * 1000 + time[2] / 1000
  local full_in = math.max(tonumber(redis.call('GET', KEYS[1]) or 0) - now, 0) + interval
  if math.ceil(full_in - room * interval) <= max_wait then
    redis.call('SET', KEYS[1], string.format('%.3f', now + full_in), 'PX', math.ceil(full_in))
  end
  return string.format('%.17g', full_in)`;

export const sharedBucket =
  (redis: () => Redis): TakeShared =>
  (key, ...values) =>
    redis()
      .eval(TAKE, 1, key, ...values)
      .then(Number, () => undefined);
