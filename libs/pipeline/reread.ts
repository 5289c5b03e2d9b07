import { Refusal } from "../input/refusal.ts";
import { rawJobsFor } from "../polling/raw-jobs.ts";
import { readSpan } from "../polling/read-span.ts";
import type { AttributedJob, RawJob } from "../queues/jobs.ts";
import type { Context } from "../runtime/context.ts";
import { pause } from "../runtime/loop.ts";
import type { SourcePool } from "../sources/source-pool.ts";
import type { Stream } from "../store/schema/streams.ts";
import type { Span } from "../streams/spans.ts";
import { attributeJob } from "./attribute.ts";
import { type Committed, commitJob } from "./commit.ts";

const PROVIDER_PATIENCE_MS = 20_000;

/** One step through a span: jobs for what was read, or history that no provider has. */
export interface Step {
  jobs: RawJob[];
  unavailable?: Span;
  /** How far the reading has come. */
  through: bigint;
}

/** Reads a span from the providers, outside the queues. */
export async function* reread(pool: SourcePool, stream: Stream, span: Span): AsyncGenerator<Step> {
  for (let after = span.after, giveUpAt = Date.now() + PROVIDER_PATIENCE_MS; after < span.through; ) {
    const reading = await readSpan(pool, { ...stream, quiet: [] }, { after, through: span.through });
    if (!reading) {
      if (Date.now() > giveUpAt || pool.serving(stream.kind).length === 0)
        throw new Refusal("unavailable", pool.describeFaults(stream.kind));
      await pause(250);
      continue;
    }
    const { provider, unavailable, complete, records, hasMore } = reading;
    yield {
      jobs: complete.after < complete.through ? rawJobsFor(stream, provider, complete, records) : [],
      unavailable: unavailable.after < unavailable.through ? unavailable : undefined,
      through: hasMore ? complete.through : span.through,
    };
    if (!hasMore) return;
    after = complete.through;
    giveUpAt = Date.now() + PROVIDER_PATIENCE_MS;
  }
}

/** Takes a job through the stages that it has left, here and now, with the same code that the workers run. */
export async function runJob(
  context: Context,
  job: RawJob | AttributedJob,
  options: { dryRun?: boolean } = {},
): Promise<Committed | undefined> {
  const attributed = "records" in job ? await attributeJob(context.db, context.passphrase, job) : job;
  const committed = attributed && (await commitJob(context.db, attributed, options));
  if (committed && !options.dryRun) context.queues.wakeDispatchers(committed.wakeUp);
  return committed;
}
