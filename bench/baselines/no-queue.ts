// Landfall's own steps in one process, with nothing between them: what the queues cost is the difference.
import { type Environment, loadSettings } from "../../libs/config/settings.ts";
import { reread } from "../../libs/pipeline/reread.ts";
import { runJob } from "../../libs/pipeline/run-job.ts";
import { Context } from "../../libs/runtime/context.ts";
import { createLogger } from "../../libs/runtime/logger.ts";
import { ledgerEnd } from "../../libs/stellar/toid.ts";
import { findStream } from "../../libs/store/streams.ts";
import { baselineInput, timeBaseline } from "../harness/baseline.ts";

export interface NoQueueInput {
  environment: Environment;
  address: string;
  lastLedger: number;
}

const { environment, address, lastLedger } = baselineInput<NoQueueInput>();
const context = new Context(loadSettings(environment, []), createLogger("error"));
const stream = await findStream(context.db, address);
if (!stream) throw new Error(`${address} is not watched`);

await timeBaseline(async () => {
  const span = { after: stream.start, through: ledgerEnd(lastLedger) };
  const commits: Promise<number>[] = [];
  for await (const { jobs } of reread({ pool: context.pool }, stream, span)) {
    for (const job of jobs) commits.push(runJob(context, job).then((committed) => committed?.recorded ?? 0));
    await commits.at(-context.settings.WORKER_CONCURRENCY);
  }
  return (await Promise.all(commits)).reduce((sum, recorded) => sum + recorded, 0);
});
await context.close();
