import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { isIP } from "node:net";
import { Queue, UnrecoverableError, Worker } from "bullmq";
import { Redis, type RedisOptions } from "ioredis";
import { describeError, rootCause } from "../runtime/errors.ts";
import { hostOf } from "../runtime/host.ts";
import type { Logger } from "../runtime/logger.ts";
import type { Closable } from "../runtime/loop.ts";
import { type AttributedJob, type DeliveriesJob, JOB_VERSION, labelOf, type RawJob } from "./jobs.ts";

interface Payloads {
  raw: RawJob;
  attributed: AttributedJob;
  deliveries: DeliveriesJob;
}
export type QueueName = keyof Payloads;

export interface QueueDepth {
  queue: string;
  waiting: number;
  active: number;
  failed: number;
  oldest_seconds: number;
}

export interface FailedJob {
  id: string;
  data: RawJob | AttributedJob;
  failedAt: Date;
  remove(): Promise<void>;
}

/** How long a closing worker waits for its jobs. Those it leaves are run again. */
const FINISH_JOBS_MS = 10_000;

export const freshTag = (): string => randomBytes(4).toString("hex");

/** ioredis names no host in its TLS greeting, and a server behind a shared address is found by that name. */
export function openRedis(url: string, options: RedisOptions): Redis {
  const hostname = hostOf(url);
  const isNamed = new URL(url).protocol === "rediss:" && !isIP(hostname);
  return new Redis(url, { ...options, ...(isNamed && { tls: { servername: hostname } }) });
}

/** The only place that knows BullMQ. Nothing here is the truth: any job may vanish or run twice. */
export class Queues implements Closable {
  readonly redis: Redis;
  readonly byName: { [Name in QueueName]: Queue<Payloads[Name]> };
  onJob: ((queue: QueueName, outcome: "completed" | "failed", seconds: number) => void) | undefined;
  #lastWakeUp: Promise<unknown> | undefined;

  constructor(
    private readonly url: string,
    private readonly log: Logger,
  ) {
    this.redis = this.#connect({ maxRetriesPerRequest: 1, commandTimeout: 10_000 });
    this.byName = {
      raw: this.#open("raw"),
      attributed: this.#open("attributed"),
      deliveries: this.#open("deliveries"),
    };
  }

  /** Returns the jobs' ids, which they keep on every queue. */
  addRaw(jobs: RawJob[], repairTag?: string): Promise<string[]> {
    // Not `addBulk`, whose pipeline costs more than a small job does.
    return Promise.all(
      jobs.map(async (job) => {
        const { id, name } = labelOf(job, repairTag);
        await this.byName.raw.add(name, job, { jobId: id });
        return id;
      }),
    );
  }

  async addAttributed(label: { id?: string; name: string }, job: AttributedJob): Promise<void> {
    await this.byName.attributed.add(label.name, job, { jobId: label.id });
  }

  /** Not awaited: the sweep sends what a lost wake-up would have. */
  wakeDispatchers({
    endpoints,
    firstEventId,
    count,
  }: {
    endpoints: string[];
    firstEventId: string;
    count: number;
  }): void {
    if (endpoints.length === 0) return;
    const name = count === 1 ? firstEventId : `${count} events from ${firstEventId}`;
    this.#lastWakeUp = this.byName.deliveries
      .add(name, { v: JOB_VERSION, endpoints }, { jobId: `${firstEventId}-${freshTag()}` })
      .catch((error: unknown) => this.log.warn({ err: error }, "could not wake the dispatchers"));
  }

  /** The ids of the jobs that can still commit. One joins the second queue before it leaves the first, hence the order. */
  async underWay(): Promise<Set<string>> {
    const idsIn = (queue: Queue): Promise<string[]> =>
      queue.getRanges(["waiting", "active", "delayed", "prioritized"], 0, -1);
    return new Set([...(await idsIn(this.byName.raw)), ...(await idsIn(this.byName.attributed))]);
  }

  /** Not awaited either: pollers also look for changes by themselves. */
  wakePollers(): void {
    this.#lastWakeUp = this.redis.publish(this.#streamsChannel, "").catch(() => {});
  }

  onStreamsChanged(listener: () => void): Closable {
    const subscriber = this.#connect({ maxRetriesPerRequest: null }).on("message", listener);
    subscriber.subscribe(this.#streamsChannel).catch(() => {});
    return { close: async () => subscriber.disconnect() };
  }

  /** Channels are shared by all of a server's databases. */
  get #streamsChannel(): string {
    return `landfall:${this.redis.options.db}:streams`;
  }

  async retains(id: string): Promise<boolean> {
    return (
      (await this.byName.raw.getJobState(id)) !== "unknown" ||
      (await this.byName.attributed.getJobState(id)) !== "unknown"
    );
  }

  async failedJobs(): Promise<FailedJob[]> {
    const jobs = [...(await this.byName.raw.getFailed()), ...(await this.byName.attributed.getFailed())];
    return jobs.map((job) => ({
      id: job.id ?? "",
      data: job.data,
      failedAt: new Date(job.finishedOn ?? job.timestamp),
      remove: () => job.remove(),
    }));
  }

  depths(): Promise<QueueDepth[]> {
    return Promise.all(
      Object.entries(this.byName).map(async ([name, queue]) => {
        const {
          waiting = 0,
          active = 0,
          delayed = 0,
          failed = 0,
        } = await queue.getJobCounts("waiting", "active", "delayed", "failed");
        // Only its time is fetched, since a run's data is large.
        const [next] = waiting > 0 ? await queue.getRanges(["waiting"], 0, 0, true) : [];
        const addedAt = next ? Number(await this.redis.hget(queue.toKey(next), "timestamp")) : 0;
        return {
          queue: name,
          waiting: waiting + delayed,
          active,
          failed,
          oldest_seconds: addedAt && Math.max(0, Math.round((Date.now() - addedAt) / 1000)),
        };
      }),
    );
  }

  work<Name extends QueueName>(
    name: Name,
    concurrency: number,
    handle: (data: Payloads[Name], label: { id?: string; name: string }) => Promise<unknown>,
  ): Closable {
    const connection = this.#connect({ maxRetriesPerRequest: null });
    const worker = new Worker<Payloads[Name]>(
      name,
      async (job) => {
        const startedAt = performance.now();
        let outcome: "completed" | "failed" = "completed";
        try {
          if (job.data.v !== JOB_VERSION) {
            throw new UnrecoverableError(`this worker reads version ${JOB_VERSION} jobs, not ${job.data.v}`);
          }
          return await handle(job.data, job);
        } catch (error) {
          outcome = "failed";
          this.log.error({ err: error, queue: name, job: job.id }, "a job failed");
          throw error instanceof UnrecoverableError ? error : new Error(describeError(error));
        } finally {
          this.onJob?.(name, outcome, (performance.now() - startedAt) / 1000);
        }
      },
      // BullMQ's own times would leave a dead worker's jobs waiting for a minute.
      {
        connection,
        concurrency,
        lockDuration: 8000,
        stalledInterval: 4000,
        runRetryDelay: 1000,
        autorun: false,
      },
    );
    worker.on("error", (error) => this.log.debug({ err: error, queue: name }, "worker error"));
    const running = worker.run().catch((error: unknown) => worker.emit("error", rootCause(error)));
    return {
      // BullMQ's graceful close never ends if Redis goes away during it, so the waiting is done here.
      close: async () => {
        await worker.pause(true);
        if (connection.status === "ready") {
          worker
            .getBackend()
            .disconnectBlocking(false)
            .catch(() => {});
          const lost = once(connection, "close", { signal: AbortSignal.timeout(FINISH_JOBS_MS) });
          await Promise.race([running, lost.catch(() => {})]);
        }
        await worker.close(true);
        connection.disconnect();
      },
    };
  }

  async close(): Promise<void> {
    await this.#lastWakeUp;
    await Promise.all(Object.values(this.byName).map((queue) => queue.close()));
    this.redis.disconnect();
  }

  #connect(options: RedisOptions): Redis {
    const redis = openRedis(this.url, { ...options, retryStrategy: (times) => Math.min(times * 200, 2000) });
    return redis.on("error", (error) => this.log.warn({ err: error }, "cannot reach Redis"));
  }

  #open<Name extends QueueName>(name: Name): Queue<Payloads[Name]> {
    const queue = new Queue<Payloads[Name]>(name, {
      connection: this.redis,
      skipWaitingForReady: true,
      skipVersionCheck: true,
      streams: { events: { maxLen: 1000 } },
      defaultJobOptions: {
        attempts: 3,
        backoff: { type: "exponential", delay: 500, jitter: 0.25 },
        removeOnComplete: 50,
        removeOnFail: 100,
      },
    });
    return queue.on("error", () => {});
  }
}
