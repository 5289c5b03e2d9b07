import type { AttributedJob, RawJob } from "../../platform/queues/jobs.ts";
import { attributeJob } from "../attribute/attribute.ts";
import { type Committed, commitJob } from "../commit/commit.ts";
import type { PipelineContext } from "../context.ts";

/** Takes a job through the stages that it has left, here and now, with the same code that the workers run. */
export async function runJob(
  context: PipelineContext,
  job: RawJob | AttributedJob,
  { dryRun = false } = {},
): Promise<Committed | undefined> {
  const attributed = "records" in job ? await attributeJob(context.db, context.passphrase, job) : job;
  const committed =
    attributed &&
    (await commitJob(context.db, attributed, {
      dryRun,
      confirmationDepth: context.settings.CONFIRMATION_DEPTH,
    }));
  if (committed && !dryRun) context.queues.wakeDispatchers(committed.wakeUp);
  return committed;
}
