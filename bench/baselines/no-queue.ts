// Landfall's own steps in one process, with nothing between them: what the queues cost is the difference.

import { ProcessContext } from "../../app/context.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { reread } from "../../libs/pipeline/verify/reread.ts";
import { runJob } from "../../libs/pipeline/verify/run-job.ts";
import { type Environment, loadSettings } from "../../libs/platform/config/settings.ts";
import { createLogger } from "../../libs/platform/log/logger.ts";
import { findStream } from "../../libs/store/streams/streams.ts";
import { baselineInput, timeBaseline } from "../harness/baseline.ts";

export interface NoQueueInput {
  environment: Environment;
  address: string;
  lastLedger: number;
}

const { environment, address, lastLedger } = baselineInput<NoQueueInput>();
const context = new ProcessContext(loadSettings(environment, []), createLogger("error"));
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
