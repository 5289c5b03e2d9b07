import { pause } from "../runtime/loop.ts";

const DELAY_MS_A_CALLER = 4;
const MAX_DELAY_MS = 1000;

/**
 * Answers all who are waiting with one run of the work, begun after they asked, so no answer is stale.
 * The more callers a run had, the later the next begins: a crowd slows itself and not the process.
 */
export function batched<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let next: Promise<Result> | undefined;
  let callers = 0;
  let free: Promise<unknown> = Promise.resolve();
  return () => {
    callers++;
    if (next) return next;
    let delayMs = 0;
    next = free.then(() => {
      delayMs = Math.min(MAX_DELAY_MS, callers * DELAY_MS_A_CALLER + 20);
      [next, callers] = [undefined, 0];
      return work();
    });
    free = next.catch(() => {}).then(() => pause(delayMs));
    return next;
  };
}
