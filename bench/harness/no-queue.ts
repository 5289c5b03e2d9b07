import type { NoQueueInput } from "../baselines/no-queue.ts";
import { runBaseline } from "./baseline.ts";
import { versus } from "./report.ts";
import type { Rig } from "./rig.ts";

/** Times a stream's whole history without the queues, as the limit that the services could reach. */
export async function timeWithoutQueues(
  rig: Rig,
  address: string,
  lastLedger: number,
  expected: number,
  baselinePerSecond: number,
): Promise<void> {
  await rig.vacuum();
  const { count, seconds } = await runBaseline("no-queue", {
    environment: rig.environment,
    address,
    lastLedger,
  } satisfies NoQueueInput);
  if (count !== expected) throw new Error(`expected ${expected} rows, recorded ${count}`);
  versus("The same steps with no queue", count, seconds, baselinePerSecond);
}
