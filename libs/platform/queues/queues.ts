import { randomBytes } from "node:crypto";
import { Queue, UnrecoverableError } from "bullmq";
import type { Redis } from "ioredis";
import { describeError } from "../log/errors.ts";
import type { Logger } from "../log/logger.ts";
import { type Closable, every } from "../loop/loop.ts";
import {
  type AttributedJob,
  type DeliveriesJob,
  JOB_VERSION,
  labelOf,
  type RawJob,
  type RawRecord,
  recordsIn,
  rowsIn,
} from "./jobs.ts";
import { JOB_OVERHEAD_BYTES, QueueMemory } from "./memory.ts";
import { keepConnected } from "./redis.ts";
import { QueueWorker } from "./worker.ts";

interface Payloads {
  raw: RawJob;
  attributed: AttributedJob;
  deliveries: DeliveriesJob;
}
export type QueueName = keyof Payloads;
type ByName = { [Name in QueueName]: Queue<Payloads[Name]> };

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

/** About what the attributor adds to a record for each row that it finds. */
const ROW_BYTES = 1500;
const ARRIVAL_BYTES = 550;
const COMMAND_TIMEOUT_MS = 10_000;
const PING_INTERVAL_MS = 5000;

const bytesOf = (data: unknown): number => Buffer.byteLength(JSON.stringify(data)) + JOB_OVERHEAD_BYTES;

/** Estimated, since encoding a run twice would cost a tenth of the time. */
const recordBytes = (record: RawRecord): number =>
  record.arrivals ? rowsIn(record) * ARRIVAL_BYTES : JSON.stringify(record).length;

const freshTag = (): string => randomBytes(4).toString("hex");

/** The way to BullMQ. Nothing here is the truth: any job may vanish or run twice. */
export class Queues implements Closable {
  readonly redis: Redis;
  readonly memory = new QueueMemory(() => this.underWay());
  readonly workers = new Map<{ wasIdle(): boolean }, Queue>();
  onJob: ((queue: QueueName, outcome: "completed" | "failed", seconds: number) => void) | undefined;
  #opened: { prefix: string; byName: ByName } | undefined;
  #lastWakeUp: Promise<unknown> | undefined;

  constructor(
    private readonly url: string,
    private readonly log: Logger,
    private readonly findPrefix: () => Promise<string>,
  ) {
    this.redis = keepConnected(url, log, { maxRetriesPerRequest: 1, commandTimeout: COMMAND_TIMEOUT_MS });
  }

  /** The prefix may have to come from Postgres. `prefix`, `byName`, `work` and `onStreamsChanged` need this done first. */
  async open(): Promise<ByName> {
    const prefix = this.#opened?.prefix ?? (await this.findPrefix());
    this.#opened ??= {
      prefix,
      byName: {
        raw: this.#openQueue("raw", prefix),
        attributed: this.#openQueue("attributed", prefix),
        deliveries: this.#openQueue("deliveries", prefix),
      },
    };
    return this.byName;
  }

  get prefix(): string {
    return this.#required.prefix;
  }

  get byName(): ByName {
    return this.#required.byName;
  }

  /** Waits for room in Redis. Returns the jobs' ids, which they keep on every queue. */
  async addRaw(jobs: RawJob[], isRepair = false): Promise<string[]> {
    const { raw } = await this.open();
    // Not `addBulk`, whose pipeline costs more than a small job does.
    return Promise.all(
      jobs.map(async (job) => {
        const { id, name } = labelOf(job, isRepair ? freshTag() : undefined);
        const records = recordsIn(job);
        const bytes = records.reduce(
          (sum, record) => sum + recordBytes(record),
          JOB_OVERHEAD_BYTES + job.raws.length,
        );
        const onceAttributed = records.reduce((sum, record) => sum + rowsIn(record) * ROW_BYTES, bytes);
        await this.memory.admit(id, onceAttributed, records.length > 1, () =>
          raw.add(name, job, { jobId: id, ...this.memory.retentionFor(bytes) }),
        );
        return id;
      }),
    );
  }

  async addAttributed(label: { id?: string; name: string }, job: AttributedJob): Promise<void> {
    const bytes = job.parts.reduce(
      (total, { deposits, events, ...rest }) =>
        events.reduce((sum, { raw }) => sum + raw.length, total + JSON.stringify(rest).length) +
        (deposits.length + events.length) * ROW_BYTES,
      JOB_OVERHEAD_BYTES + job.raws.length,
    );
    const { attributed } = await this.open();
    await attributed.add(label.name, job, { jobId: label.id, ...this.memory.retentionFor(bytes) });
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
    const job = { v: JOB_VERSION, endpoints };
    const options = { jobId: `${firstEventId}-${freshTag()}`, ...this.memory.retentionFor(bytesOf(job)) };
    this.#lastWakeUp = this.open()
      .then(({ deliveries }) => deliveries.add(name, job, options))
      .catch((error: unknown) => this.log.warn({ err: error }, "could not wake the dispatchers"));
  }

  /** The ids of the jobs that can still commit. One joins the second queue before it leaves the first, hence the order. */
  async underWay(): Promise<Set<string>> {
    const idsIn = (queue: Queue): Promise<string[]> =>
      queue.getRanges(["waiting", "active", "delayed", "prioritized"], 0, -1);
    const { raw, attributed } = await this.open();
    return new Set([...(await idsIn(raw)), ...(await idsIn(attributed))]);
  }

  /** Not awaited either: pollers also look for changes by themselves. */
  wakePollers(): void {
    this.#lastWakeUp = this.open()
      .then(() => this.redis.publish(this.#streamsChannel, ""))
      .catch(() => {});
  }

  onStreamsChanged(listener: () => void): Closable {
    const channel = this.#streamsChannel;
    const subscriber = keepConnected(this.url, this.log, { autoResubscribe: false })
      .on("message", listener)
      .on("ready", () => subscriber.subscribe(channel).catch(() => {}));
    // A connection that only listens would never learn that it has gone silent.
    const pings = every(PING_INTERVAL_MS, "pinging Redis", this.log, async () => {
      if (subscriber.status === "ready") subscriber.ping().catch(() => {});
    });
    return { close: () => pings.close().then(() => subscriber.disconnect()) };
  }

  /** Channels are shared by all of a server's databases. */
  get #streamsChannel(): string {
    return `${this.prefix}:${this.redis.options.db}:streams`;
  }

  async retains(id: string): Promise<boolean> {
    const { raw, attributed } = await this.open();
    return (await raw.getJobState(id)) !== "unknown" || (await attributed.getJobState(id)) !== "unknown";
  }

  async failedJobs(): Promise<FailedJob[]> {
    const { raw, attributed } = await this.open();
    const jobs = [...(await raw.getFailed()), ...(await attributed.getFailed())];
    return jobs.map((job) => ({
      id: job.id ?? "",
      data: job.data,
      failedAt: new Date(job.finishedOn ?? job.timestamp),
      remove: () => job.remove(),
    }));
  }

  async depths(): Promise<QueueDepth[]> {
    return Promise.all(
      Object.entries(await this.open()).map(async ([name, queue]) => {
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
    const { prefix, byName } = this;
    const connection = keepConnected(this.url, this.log, { maxRetriesPerRequest: null });
    const worker = new QueueWorker<Payloads[Name]>(
      name,
      { connection, prefix, concurrency },
      this.log,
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
    );
    this.workers.set(worker, byName[name]);
    return {
      close: () => {
        this.workers.delete(worker);
        return worker.close();
      },
    };
  }

  async close(): Promise<void> {
    this.memory.stopWaiting();
    await this.#lastWakeUp;
    await Promise.all(Object.values(this.#opened?.byName ?? {}).map((queue) => queue.close()));
    this.redis.disconnect();
  }

  get #required(): { prefix: string; byName: ByName } {
    if (!this.#opened) throw new Error("the queues have not been opened");
    return this.#opened;
  }

  #openQueue<Name extends QueueName>(name: Name, prefix: string): Queue<Payloads[Name]> {
    const queue = new Queue<Payloads[Name]>(name, {
      connection: this.redis,
      prefix,
      skipWaitingForReady: true,
      skipVersionCheck: true,
      streams: { events: { maxLen: 1000 } },
      defaultJobOptions: {
        attempts: 3,
        backoff: { type: "exponential", delay: 500, jitter: 0.25 },
      },
    });
    return queue.on("error", () => {});
  }
}
