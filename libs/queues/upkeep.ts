import type { Queue } from "bullmq";
import type { Finding } from "../health/finding.ts";
import { describeError } from "../runtime/errors.ts";
import type { Logger } from "../runtime/logger.ts";
import type { Queues } from "./queues.ts";

const isFull = (error: unknown): boolean => /\bOOM\b/.test(describeError(error));

export function redisFinding(error: unknown): Finding {
  const cause = describeError(error);
  const message = isFull(error)
    ? "is full, and takes no jobs. Raise its maxmemory, or remove other programs' data."
    : /\b(READONLY|MASTERDOWN)\b/.test(cause)
      ? "is a read-only replica. Point REDIS_URL at the primary."
      : `cannot be used: ${/max retries per request/.test(cause) ? "it cannot be reached" : cause}`;
  return { kind: "server_unusable", degrades: true, subject: "Redis", message };
}

/** A write shows a full or read-only Redis. This one also restores the cap on BullMQ's event log after a flush. */
const writeMeta = ({ redis }: Queues, queue: Queue): Promise<unknown> =>
  redis.hset(queue.toKey("meta"), queue.metaValues);

/** Why jobs cannot move. It throws if Redis refuses a write. */
export async function queueFindings(queues: Queues): Promise<Finding[]> {
  const findings = Object.values(await queues.open()).map(async (queue: Queue): Promise<Finding[]> => {
    const [, isPaused] = await Promise.all([writeMeta(queues, queue), queue.isPaused()]);
    const message = "is a paused queue. Resume it in Bull Board, at /queues.";
    return isPaused ? [{ kind: "queue_paused", degrades: true, subject: queue.name, message }] : [];
  });
  return (await Promise.all(findings)).flat();
}

/** Removes finished jobs, and if that is not enough the waiting ones, whose ranges the pollers read again. */
async function makeRoom(queues: Queues, log: Logger): Promise<void> {
  const all: Queue[] = Object.values(queues.byName);
  const steps: [string, (queue: Queue) => Promise<unknown>][] = [
    ["completed", (queue) => queue.clean(0, 0, "completed")],
    ["failed", (queue) => queue.clean(0, 0, "failed")],
    ["waiting", (queue) => queue.drain(true)],
  ];
  for (const [state, remove] of steps) {
    for (const queue of all) {
      const jobs = await queue.getJobCountByTypes(state as "waiting");
      if (jobs === 0) continue;
      log.warn({ queue: queue.name, jobs }, `Redis is full, so ${state} jobs are removed`);
      await remove(queue);
      if (!(await writeMeta(queues, queue).then(() => false, isFull))) return;
    }
  }
}

/** Keeps the queues within Redis's memory. Returns what is wrong, and the queues whose jobs an idle worker here left waiting. */
export async function tendQueues(
  queues: Queues,
  log: Logger,
): Promise<{ findings: Finding[]; ignored: string[] }> {
  try {
    queues.memory.setLimit(Number(/^maxmemory:(\d+)/m.exec(await queues.redis.info("memory"))?.[1] ?? 0));
    const findings = await queueFindings(queues);
    // Wake-ups pile up while no dispatcher runs, and one that starts looks for all that is owed.
    const { deliveries } = queues.byName;
    if ((await deliveries.getWaitingCount()) > queues.memory.maxSmallJobs) await deliveries.drain();
    const ignored: string[] = [];
    for (const [worker, queue] of queues.workers) {
      const isPaused = findings.some(({ subject }) => subject === queue.name);
      if (worker.wasIdle() && !isPaused && (await queue.getWaitingCount()) > 0) ignored.push(queue.name);
    }
    return { findings, ignored };
  } catch (error) {
    if (isFull(error))
      await makeRoom(queues, log).catch((cause) => log.warn({ err: cause }, "could not make room in Redis"));
    return { findings: [redisFinding(error)], ignored: [] };
  }
}
