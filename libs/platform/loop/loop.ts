import type { Logger } from "../log/logger.ts";
import { type Clock, SYSTEM_CLOCK } from "./clock.ts";

export interface Closable {
  close(): Promise<void>;
}

/** Sleeps, or returns early when the signal aborts. */
export function pause(ms: number, signal?: AbortSignal, clock = SYSTEM_CLOCK): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const end = (): void => {
      cancel();
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const cancel = clock.after(ms, end);
    signal?.addEventListener("abort", end);
  });
}

/** What some work gives, or nothing if it takes too long. The work itself goes on. */
export function withTimeout<Result>(
  ms: number,
  work: Promise<Result>,
  clock = SYSTEM_CLOCK,
): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject).finally(clock.after(ms, () => resolve(undefined)));
  });
}

export const jittered = (ms: number, spread: number, clock = SYSTEM_CLOCK): number =>
  ms * (1 + spread * (2 * clock.random() - 1));

export const backoffMs = (failures: number, capMs: number, clock = SYSTEM_CLOCK): number =>
  jittered(Math.min(capMs, 250 * 2 ** (failures - 1)), 0.25, clock);

const MAX_BACKOFF_MS = 8000;

/**
 * Runs a step again and again until closed. The step says how long to wait before the next one;
 * one that throws is logged and retried with backoff.
 */
export class Loop {
  readonly #done: Promise<void>;
  #closed = false;
  #woken = false;
  #interrupt: (() => void) | undefined;

  constructor(
    name: string,
    log: Logger,
    step: () => Promise<number>,
    private readonly clock = SYSTEM_CLOCK,
  ) {
    // Deferred, so that the step may use fields that its owner is still setting.
    this.#done = Promise.resolve().then(() => this.#run(name, log, step));
  }

  /** Skips the current wait, or the next one if a step is under way. A backoff is not skipped. */
  wake(): void {
    if (this.#woken) return;
    this.#woken = true;
    this.#interrupt?.();
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#interrupt?.();
    return this.#done;
  }

  async #run(name: string, log: Logger, step: () => Promise<number>): Promise<void> {
    for (let failures = 0; !this.#closed; ) {
      this.#woken = false;
      try {
        const waitMs = await step();
        failures = 0;
        if (waitMs > 0 && !this.#woken) await this.#sleep(waitMs);
      } catch (error) {
        if (this.#closed) return;
        log.warn({ err: error, failures: ++failures }, `${name} failed and will be retried`);
        this.#woken = true;
        await this.#sleep(backoffMs(failures, MAX_BACKOFF_MS, this.clock));
      }
    }
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.#closed) return resolve();
      const cancel = this.clock.after(ms, resolve);
      this.#interrupt = () => {
        cancel();
        resolve();
      };
    });
  }
}

export const every = (
  intervalMs: number,
  name: string,
  log: Logger,
  work: () => Promise<unknown>,
  clock?: Clock,
): Loop =>
  new Loop(
    name,
    log,
    async () => {
      await work();
      return intervalMs;
    },
    clock,
  );
