import { arrivalsInPayment } from "../../domain/deposits/horizon-arrivals.ts";
import { contains, min, type Span } from "../../domain/ranges/spans.ts";
import { isFields } from "../../domain/stellar/unreadable.ts";
import { attributeJob } from "../../pipeline/attribute/attribute.ts";
import { commitJob } from "../../pipeline/commit/commit.ts";
import { sourceRecord } from "../../pipeline/fetch/client/source.ts";
import { recheck } from "../../pipeline/verify/recheck.ts";
import { describeError } from "../../platform/log/errors.ts";
import { type AttributedJob, JOB_VERSION, type RawJob, recordsIn } from "../../platform/queues/jobs.ts";
import type { FailedJob } from "../../platform/queues/queues.ts";
import { rawJobsFor } from "../../platform/queues/raw-jobs.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { closeDeadLetter, type DeadLetter, openDeadLetters } from "../../store/streams/dead-letters.ts";
import type { Context } from "../context.ts";

export const MAX_LETTERS = 10_000;

const isRaw = (job: RawJob | AttributedJob): job is RawJob => job.parts.some((part) => "records" in part);

/** RPC's transfers cannot be read without their transaction, which a dead letter does not keep. */
function keptJobs(stream: Stream, provider: string, position: bigint, raw: unknown): RawJob[] {
  const { kind, address } = stream;
  if (kind === "wallet" && isFields(raw) && raw.events) return [];
  const record = sourceRecord(
    address,
    { position, raw },
    kind === "wallet" ? () => arrivalsInPayment(raw, address) : undefined,
  );
  return rawJobsFor(provider, [{ stream, after: position - 1n, through: position, records: [record] }]);
}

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

  /** From a provider, whose answer may have been fixed. A dead letter that none has any more is read as it was kept. */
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
      for await (const { jobs, committed, complete } of recheck(this.context, stream, span, {
        mode: "replay",
      })) {
        for (const each of committed) this.recorded += each?.recorded ?? 0;
        for (const { position, after } of jobs.flatMap(recordsIn))
          listed.add(after ? `before ${position}` : position);
        read.push(complete);
      }
    } catch (error) {
      fault = describeError(error);
    }
    if (fault && before.length === 0) this.problems.push(fault);
    for (const { id, kind, position, after, raw, provider } of before) {
      if (after !== null) {
        const isFixed = contains(read, { after, through: position }) && !listed.has(`before ${position}`);
        if (isFixed) await closeDeadLetter(this.context.db, id, false);
      } else if (kind === "unreadable" && !listed.has(String(position))) {
        for (const job of keptJobs(stream, provider, position, JSON.parse(raw))) await this.#run(job);
      }
    }
    for (const { position, cause } of await letters())
      this.problems.push(`${position} is still a dead letter: ${cause}`);
  }

  async #run(job: RawJob | AttributedJob): Promise<void> {
    const attributed = isRaw(job) ? await attributeJob(this.context, job) : job;
    this.recorded += (attributed && (await commitJob(this.context, attributed)))?.recorded ?? 0;
  }
}
