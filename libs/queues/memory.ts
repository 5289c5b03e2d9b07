// Invariant: each kind of job has a share of Redis's memory, in bytes, and stays within it.
//
// With a `maxmemory` of 32 MB, a poller has up to 8 MB of jobs in flight, completed jobs take up to 4 MB, and
// failed ones up to 5 MB. A full Redis cannot even hand a job to a worker, so the shares leave it room.
import type { JobsOptions } from "bullmq";
import pLimit from "p-limit";
import { pause } from "../runtime/loop.ts";

/** What is shared out where Redis has more, or no limit. */
const MAX_MEMORY_BYTES = 768 * 2 ** 20;
/** One payment's job is well under this, and a run's is over it. */
const SMALL_JOB_BYTES = 8192;
/** A job's key, options, result and places in lists. */
export const JOB_OVERHEAD_BYTES = 1000;
const COMPLETED_AGE_SECONDS = 3600;
const MAX_FAILED_JOBS = 100;
const QUEUE_COUNT = 3;
/** Runs leave the rest, so that a new payment does not wait for a backlog. */
const RUNS_SHARE = 0.75;
const MIN_WAIT_MS = 20;
const MAX_WAIT_MS = 1000;

export class QueueMemory {
  #bytes = MAX_MEMORY_BYTES;
  readonly #inFlight = new Map<string, { bytes: number; isAdded: boolean }>();
  #inFlightBytes = 0;
  readonly #turns = { small: pLimit(1), run: pLimit(1) };
  readonly #stopped = new AbortController();

  constructor(private readonly underWay: () => Promise<Set<string>>) {}

  /** Redis's `maxmemory`, where 0 is no limit. */
  setLimit(bytes: number): void {
    this.#bytes = Math.min(bytes || MAX_MEMORY_BYTES, MAX_MEMORY_BYTES);
  }

  /** How many small jobs one queue may keep. */
  get maxSmallJobs(): number {
    return Math.ceil(this.#bytes / 8 / QUEUE_COUNT / SMALL_JOB_BYTES);
  }

  retentionFor(bytes: number): Pick<JobsOptions, "removeOnComplete" | "removeOnFail"> {
    return {
      removeOnComplete: bytes > SMALL_JOB_BYTES || { age: COMPLETED_AGE_SECONDS, count: this.maxSmallJobs },
      // BullMQ trims by count. This way the nth oldest is at most 1/n of a 64th, so a hundred are about a twelfth.
      removeOnFail: Math.min(MAX_FAILED_JOBS, Math.floor(this.#bytes / 64 / bytes)),
    };
  }

  /** Adds a job once the earlier ones have left room for it. One that is larger than the whole share goes alone. */
  async admit(id: string, bytes: number, isRun: boolean, add: () => Promise<unknown>): Promise<void> {
    const job = { bytes, isAdded: false };
    await this.#turns[isRun ? "run" : "small"](async () => {
      const fits = (): boolean =>
        this.#inFlightBytes === 0 ||
        this.#inFlightBytes + bytes <= (this.#bytes / 4) * (isRun ? RUNS_SHARE : 1);
      for (let waitMs = 0; !fits(); waitMs = Math.min(MAX_WAIT_MS, waitMs * 1.25 || MIN_WAIT_MS)) {
        if (waitMs > 0) await pause(waitMs, this.#stopped.signal);
        this.#stopped.signal.throwIfAborted();
        await this.#forgetFinished();
      }
      this.#forget(id);
      this.#inFlight.set(id, job);
      this.#inFlightBytes += bytes;
    });
    // Even a call that fails may have added it.
    await add().finally(() => {
      job.isAdded = true;
    });
  }

  /** Fails the jobs that wait for room, whose ranges then stay unread. */
  stopWaiting(): void {
    this.#stopped.abort(new Error("shutting down"));
  }

  async #forgetFinished(): Promise<void> {
    const added = [...this.#inFlight].filter(([, { isAdded }]) => isAdded);
    const underWay = await this.underWay();
    for (const [id, job] of added) if (!underWay.has(id) && this.#inFlight.get(id) === job) this.#forget(id);
  }

  #forget(id: string): void {
    this.#inFlightBytes -= this.#inFlight.get(id)?.bytes ?? 0;
    this.#inFlight.delete(id);
  }
}
