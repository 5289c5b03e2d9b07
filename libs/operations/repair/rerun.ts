import { contains, min, type Span, within } from "../../domain/ranges/spans.ts";
import { reread } from "../../pipeline/verify/reread.ts";
import { runJob } from "../../pipeline/verify/run-job.ts";
import { describeError } from "../../platform/log/errors.ts";
import { type AttributedJob, JOB_VERSION, type RawJob } from "../../platform/queues/jobs.ts";
import type { FailedJob } from "../../platform/queues/queues.ts";
import { rawJobsFor } from "../../platform/queues/raw-jobs.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { closeDeadLetter, type DeadLetter, openDeadLetters } from "../../store/streams/dead-letters.ts";
import type { Context } from "../context.ts";

export const MAX_LETTERS = 10_000;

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
  async span(stream: Stream, asked: Span): Promise<void> {
    const letters = (): Promise<DeadLetter[]> =>
      openDeadLetters(this.context.db, { stream, span: asked }, MAX_LETTERS);
    const before = await letters();
    const span = {
      ...asked,
      after: before.reduce((first, { after }) => min(first, after ?? first), asked.after),
    };
    const listed = new Set<string>();
    const read: Span[] = [];
    let fault: string | undefined;
    try {
      for await (const { jobs, complete } of reread(this.context, stream, span)) {
        for (const job of jobs.filter(({ records }) => records.length > 0)) {
          await this.#run(job);
          for (const { position, after } of job.records) listed.add(after ? `before ${position}` : position);
        }
        read.push(complete);
      }
    } catch (error) {
      fault = describeError(error);
    }
    if (fault && before.length === 0) this.problems.push(fault);
    for (const { id, kind, position, after, raw, provider } of before) {
      if (after !== null) {
        const isMended = contains(read, { after, through: position }) && !listed.has(`before ${position}`);
        if (isMended) await closeDeadLetter(this.context.db, id, false);
      } else if (kind === "unreadable" && !listed.has(String(position))) {
        for (const job of rawJobsFor(stream, provider, within(position), [
          { position, raw: JSON.parse(raw) },
        ]))
          await this.#run(job);
      }
    }
    for (const { position, cause } of await letters())
      this.problems.push(`${position} is still a dead letter: ${cause}`);
  }

  async #run(job: RawJob | AttributedJob): Promise<void> {
    this.recorded += (await runJob(this.context, job))?.recorded ?? 0;
  }
}
