import { setImmediate } from "node:timers/promises";

export const START_MS = Date.UTC(2027, 0, 1);

const isBefore = (a, b) => a.at < b.at || (a.at === b.at && a.order < b.order);

/**
 * Virtual time. A step fires one timer and lets every promise that it settles run on, so nothing but
 * the order of timers decides what happens. Timers of one instant fire in the order they were set.
 */
export class Time {
  now = START_MS;
  steps = 0;
  #heap = [];
  #timersSet = 0;
  #failure;
  #countdowns = new Set();

  /** Returns a function that cancels the timer. */
  after(ms, fire) {
    const timer = { at: this.now + Math.max(ms, 0), order: this.#timersSet++, fire };
    const heap = this.#heap;
    let index = heap.length;
    for (; index > 0 && isBefore(timer, heap[(index - 1) >> 1]); index = (index - 1) >> 1) {
      heap[index] = heap[(index - 1) >> 1];
    }
    heap[index] = timer;
    return () => {
      timer.fire = undefined;
    };
  }

  afterSteps(count, fire) {
    const countdown = { step: this.steps + count, fire };
    this.#countdowns.add(countdown);
    return () => this.#countdowns.delete(countdown);
  }

  /** Ends the run after this step. An error thrown inside a port would be caught by the product. */
  fail(error) {
    this.#failure ??= error;
  }

  async run(ms) {
    const end = this.now + ms;
    await setImmediate();
    for (let stepsAtOnce = 0; !this.#failure && this.#heap[0]?.at <= end; ) {
      const { at, fire } = this.#pop();
      if (!fire) continue;
      stepsAtOnce = at === this.now ? stepsAtOnce + 1 : 0;
      if (stepsAtOnce > 100_000) throw new Error("a loop spins without letting time pass");
      this.now = at;
      this.steps++;
      fire();
      await setImmediate();
      for (const countdown of this.#countdowns) {
        if (countdown.step === this.steps && this.#countdowns.delete(countdown)) countdown.fire();
      }
    }
    if (this.#failure) throw this.#failure;
    this.now = end;
  }

  /** Returns whether the condition came true in time. */
  async until(isDone, timeoutMs, stepMs = 1000) {
    for (const end = this.now + timeoutMs; !isDone(); await this.run(stepMs)) {
      if (this.now >= end) return false;
    }
    return true;
  }

  #pop() {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop();
    let index = 0;
    for (let child = 1; child < heap.length; index = child, child = 2 * child + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
      if (!isBefore(heap[child], last)) break;
      heap[index] = heap[child];
    }
    if (heap.length > 0) heap[index] = last;
    return first;
  }
}

/** One process's `Clock`. Every port answers through it, so after a crash the process never runs again. */
export class ProcessClock {
  isAlive = true;
  /** What the servers do when the process's connections drop. */
  onCrash = new Set();
  #time;
  #random;

  constructor(time, random) {
    this.#time = time;
    this.#random = random;
  }

  now = () => this.#time.now;
  random = () => this.#random.int(2 ** 32) / 2 ** 32;
  // As in Node, a timer takes whole milliseconds, and at least one.
  after = (ms, fire) => this.#time.after(Math.max(1, Math.ceil(ms)), () => this.isAlive && fire());
  sleep = (ms) => new Promise((resolve) => this.after(ms, resolve));

  crash() {
    this.isAlive = false;
    for (const react of this.onCrash) react();
  }
}
