import { tendQueues } from "../queues/upkeep.ts";
import { queuePrefix } from "../store/installation.ts";
import type { Context } from "./context.ts";
import { type Closable, every } from "./loop.ts";

const INTERVAL_MS = 2000;
const PREFIX_INTERVAL_MS = 10_000;

/** Reports what keeps this process from working, and fails its liveness where a restart would help. */
export function startSelfCheck(context: Context, services: string[], hasWorkers: boolean): Closable[] {
  const { db, queues, log, findings, liveness, settings } = context;
  let hasMoved = false;

  async function check(): Promise<void> {
    const redis = hasWorkers ? await tendQueues(queues, log) : { findings: [], ignored: [] };
    liveness.observe([
      ...redis.ignored.map((queue) => `Its worker takes no jobs from the queue ${queue}.`),
      ...(db.$client.isStarved ? ["Its Postgres connections are all held and unused."] : []),
      ...(hasMoved ? ["The database now holds another installation, with other queues."] : []),
    ]);
    const message = liveness.fault && `needs a restart. ${liveness.fault}`;
    findings.report("self-check", [
      ...redis.findings,
      ...(message ? [{ kind: "process_stuck", degrades: true, subject: services.join(", "), message }] : []),
    ]);
  }

  // Each has a loop of its own, so that one server's silence does not hide the other's trouble.
  const checking = every(INTERVAL_MS, "checking this process", log, check);
  const comparing = every(PREFIX_INTERVAL_MS, "checking the installation", log, async () => {
    hasMoved = (await queuePrefix(db, settings)) !== queues.prefix;
  });
  // Not awaited: a check may be waiting for a server that is away, and it leaves nothing half done.
  return [checking, comparing].map((loop) => ({ close: async () => void loop.close() }));
}
