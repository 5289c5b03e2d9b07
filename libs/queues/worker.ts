import { once } from "node:events";
import { Worker } from "bullmq";
import type { Redis } from "ioredis";
import { describeError, rootCause } from "../runtime/errors.ts";
import type { Logger } from "../runtime/logger.ts";
import { type Closable, pause } from "../runtime/loop.ts";

/** How long a closing worker waits for its jobs. Those it leaves are run again. */
const FINISH_JOBS_MS = 10_000;
const RETRY_DELAY_MS = 1000;
const REPEAT_LOG_INTERVAL_MS = 10_000;

/** BullMQ asks again at once when Redis refuses it a job, as a full or read-only one does. */
class WorkerWithBackoff<Data> extends Worker<Data> {
  protected override async moveToActive(
    token: string,
    name?: string,
  ): ReturnType<Worker<Data>["getNextJob"]> {
    try {
      return await super.moveToActive(token, name);
    } catch (error) {
      await pause(RETRY_DELAY_MS);
      throw error;
    }
  }
}

/** Takes one queue's jobs, on a connection that it owns. */
export class QueueWorker<Data> implements Closable {
  readonly #worker: Worker<Data>;
  readonly #running: Promise<unknown>;
  #jobsInHand = 0;
  #hasWorked = false;

  constructor(
    queue: string,
    private readonly options: { connection: Redis; prefix: string; concurrency: number },
    log: Logger,
    handle: (job: { id?: string; name: string; data: Data }) => Promise<unknown>,
  ) {
    this.#worker = new WorkerWithBackoff<Data>(
      queue,
      (job) => {
        this.#jobsInHand++;
        return handle(job).finally(() => {
          this.#jobsInHand--;
          this.#hasWorked = true;
        });
      },
      // BullMQ's own times would leave a dead worker's jobs waiting for a minute.
      {
        ...options,
        lockDuration: 8000,
        stalledInterval: 4000,
        runRetryDelay: RETRY_DELAY_MS,
        autorun: false,
      },
    );
    let last = { message: "", at: 0 };
    this.#worker.on("error", (error) => {
      const message = describeError(error);
      if (message === last.message && Date.now() - last.at < REPEAT_LOG_INTERVAL_MS) return;
      last = { message, at: Date.now() };
      log.warn({ err: error, queue }, "worker error");
    });
    this.#running = this.#worker
      .run()
      .catch((error: unknown) => this.#worker.emit("error", rootCause(error)));
  }

  /** Whether it has had no job since the last call. */
  wasIdle(): boolean {
    const wasIdle = this.#jobsInHand === 0 && !this.#hasWorked;
    this.#hasWorked = false;
    return wasIdle;
  }

  /** BullMQ's graceful close never ends if Redis goes away during it, so the waiting is done here. */
  async close(): Promise<void> {
    const { connection } = this.options;
    await this.#worker.pause(true);
    if (connection.status === "ready") {
      this.#worker
        .getBackend()
        .disconnectBlocking(false)
        .catch(() => {});
      const lost = once(connection, "close", { signal: AbortSignal.timeout(FINISH_JOBS_MS) });
      await Promise.race([this.#running, lost.catch(() => {})]);
    }
    await this.#worker.close(true);
    connection.disconnect();
  }
}
