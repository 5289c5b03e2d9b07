import { setTimeout as sleep } from "node:timers/promises";

/** Whether the condition came true in time. */
export async function becomes(condition, withinMs, intervalMs = 25) {
  const deadline = Date.now() + withinMs;
  while (!(await condition())) {
    if (Date.now() >= deadline) return false;
    await sleep(intervalMs);
  }
  return true;
}

export async function until(what, condition, withinMs = 60_000, intervalMs = 25) {
  if (!(await becomes(condition, withinMs, intervalMs)))
    throw new Error(`Waited ${withinMs / 1000} s for ${what}`);
}
