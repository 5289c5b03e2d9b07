import { reread, runJob } from "../pipeline/reread.ts";
import { rawJobsFor } from "../polling/raw-jobs.ts";
import { type AttributedJob, JOB_VERSION, type RawJob } from "../queues/jobs.ts";
import type { FailedJob } from "../queues/queues.ts";
import type { Context } from "../runtime/context.ts";
import { describeError } from "../runtime/redact.ts";
import { openDeadLetters } from "../store/dead-letters.ts";
import type { Stream } from "../store/schema/streams.ts";
import { type Span, within } from "../streams/spans.ts";

const MOST_LETTERS = 10_000;

/** Runs failed, dead-lettered and uncommitted work again, and keeps count of what came of it. */
export class Rerun {
  recorded = 0;
  readonly problems: string[] = [];

  constructor(private readonly context: Context) {}

  /** From the data that Redis still holds. One that a rewind or an upgrade has outdated is left to the poller. */
  async failedJob(job: FailedJob): Promise<void> {
    try {
      if (job.data.v === JOB_VERSION) await this.#run(job.data);
    } catch (error) {
      this.problems.push(`${job.id} failed again: ${describeError(error)}`);
      return;
    }
    await job.remove();
  }

  /** From a provider, whose answer may have been mended. A dead letter that none has any more is read as it was kept. */
  async span(stream: Stream, span: Span): Promise<void> {
    const listed = new Set<string>();
    let fault: string | undefined;
    try {
      for await (const { jobs } of reread(this.context.pool, stream, span)) {
        for (const job of jobs.filter(({ records }) => records.length > 0)) {
          await this.#run(job);
          for (const { position } of job.records) listed.add(position);
        }
      }
    } catch (error) {
      fault = describeError(error);
    }
    const letters = (): ReturnType<typeof openDeadLetters> =>
      openDeadLetters(this.context.db, { stream, span }, MOST_LETTERS);
    const unlisted = (await letters()).filter(({ position }) => !listed.has(String(position)));
    if (fault && unlisted.length === 0) this.problems.push(fault);
    for (const { position, raw, provider } of unlisted) {
      for (const job of rawJobsFor(stream, provider, within(position), [{ position, raw: JSON.parse(raw) }]))
        await this.#run(job);
    }
    for (const { position, cause } of await letters())
      this.problems.push(`${position} is still a dead letter: ${cause}`);
  }

  async #run(job: RawJob | AttributedJob): Promise<void> {
    this.recorded += (await runJob(this.context, job))?.recorded ?? 0;
  }
}
