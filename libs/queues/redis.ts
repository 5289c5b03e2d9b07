import { isIP } from "node:net";
import { Redis, type RedisOptions } from "ioredis";
import { hostOf } from "../runtime/host.ts";
import type { Logger } from "../runtime/logger.ts";

/** Longer than a BullMQ worker blocks, which is 5 s, or 10 s after an error. */
const SILENCE_TIMEOUT_MS = 12_000;

/** ioredis names no host in its TLS greeting, and a server behind a shared address is found by that name. */
export function openRedis(url: string, options: RedisOptions): Redis {
  const hostname = hostOf(url);
  const isNamed = new URL(url).protocol === "rediss:" && !isIP(hostname);
  return new Redis(url, { ...options, ...(isNamed && { tls: { servername: hostname } }) });
}

/** A connection that is made anew when it is lost, goes silent or leads to a replica. BullMQ's copies inherit this. */
export function keepConnected(url: string, log: Logger, options: RedisOptions): Redis {
  const redis: Redis = openRedis(url, {
    ...options,
    socketTimeout: SILENCE_TIMEOUT_MS,
    // Once is enough, however many commands were refused.
    reconnectOnError: ({ message }) =>
      !redis.stream?.writableEnded && /\b(READONLY|MASTERDOWN)\b/.test(message),
    retryStrategy: (times) => Math.min(times * 200, 2000),
  });
  return redis.on("error", (error) => log.warn({ err: error }, "cannot reach Redis"));
}
