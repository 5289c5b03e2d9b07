import { setTimeout } from "node:timers/promises";
import type { Logger } from "../log/logger.ts";

export interface Closable {
  close(): Promise<void>;
}

/** Sleeps, or returns early when the signal aborts. */
export const pause = (ms: number, signal?: AbortSignal): Promise<void> =>
  setTimeout(Math.max(0, ms), undefined, { signal }).catch(() => {});

/** What some work gives, or nothing if it takes too long. The work itself goes on. */
export function withTimeout<Result>(ms: number, work: Promise<Result>): Promise<Result | undefined> {
  const done = new AbortController();
  return Promise.race([work, pause(ms, done.signal).then(() => undefined)]).finally(() => done.abort());
}

export const jittered = (ms: number, spread: number): number => ms * (1 + spread * (2 * Math.random() - 1));

export const backoffMs = (failures: number, capMs: number): number =>
  jittered(Math.min(capMs, 250 * 2 ** (failures - 1)), 0.25);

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

  constructor(name: string, log: Logger, step: () => Promise<number>) {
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
        await this.#sleep(backoffMs(failures, MAX_BACKOFF_MS));
      }
    }
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.#closed) return resolve();
      const timer = globalThis.setTimeout(resolve, ms);
      this.#interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

export const every = (intervalMs: number, name: string, log: Logger, work: () => Promise<unknown>): Loop =>
  new Loop(name, log, async () => {
    await work();
    return intervalMs;
  });
