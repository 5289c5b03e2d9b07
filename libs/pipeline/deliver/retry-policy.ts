import { jittered } from "../../platform/loop/loop.ts";
import type { NextTry } from "../../store/outbox/failed-deliveries.ts";

const JITTER = 0.1;
const MAX_RETRY_AFTER_MS = 24 * 3600 * 1000;

/** Reads a Retry-After header, which is seconds or a date. */
export function retryAfterMs(header: string | undefined, now: Date): number {
  if (header === undefined) return 0;
  const waitMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now.getTime();
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : 0;
}

/** An attempt made ahead of its schedule, as a probe is, costs the delivery nothing. */
export function nextTry(scheduleMs: number[], failed: { retriesUsed: number; isEarly: boolean }): NextTry {
  if (failed.isEarly) return { kind: "as_scheduled" };
  const waitMs = scheduleMs[failed.retriesUsed];
  return waitMs === undefined ? { kind: "exhausted" } : { kind: "after", waitMs: jittered(waitMs, JITTER) };
}
