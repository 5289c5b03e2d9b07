// Landfall's own steps in one process, with nothing between them: what the queues cost is the difference.

import { ProcessContext } from "../../app/context.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { attributeJob } from "../../libs/pipeline/attribute/attribute.ts";
import { commitJob } from "../../libs/pipeline/commit/commit.ts";
import { readSpan } from "../../libs/pipeline/fetch/read-span.ts";
import { type Environment, loadSettings } from "../../libs/platform/config/settings.ts";
import { createLogger } from "../../libs/platform/log/logger.ts";
import type { RawJob } from "../../libs/platform/queues/jobs.ts";
import { rawJobsFor } from "../../libs/platform/queues/raw-jobs.ts";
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

async function record(job: RawJob): Promise<number> {
  const attributed = await attributeJob(context, job);
  return (attributed && (await commitJob(context, attributed)))?.recorded ?? 0;
}

await timeBaseline(async () => {
  const reader = { pool: context.pool, ceiling: async () => lastLedger };
  const request = {
    kind: stream.kind,
    addresses: new Set([address]),
    through: ledgerEnd(lastLedger),
    quiet: [],
  };
  const commits: Promise<number>[] = [];
  for (let after = stream.start, hasMore = true; hasMore; ) {
    const reading = await readSpan(reader, { ...request, after, urgency: "backfill", manner: "revisit" });
    if (!reading) throw new Error(context.pool.describeFaults());
    const part = { stream, ...reading.complete, records: reading.records };
    commits.push(...rawJobsFor(reading.provider.name, [part]).map(record));
    [after, hasMore] = [reading.complete.through, reading.hasMore];
    await commits.at(-context.settings.WORKER_CONCURRENCY);
  }
  return (await Promise.all(commits)).reduce((sum, recorded) => sum + recorded, 0);
});
await context.close();
