import type { Span } from "../../domain/ranges/spans.ts";
import { JOB_VERSION, type JobPart, type RawJob, type RawPart, type RawRecord, rowsIn } from "./jobs.ts";
import { packRaws } from "./wire.ts";

/** More records than this at once are a backlog, where a job each would cost more than the work. */
const MAX_SINGLE_JOBS = 50;
const MAX_ROWS_IN_A_RUN = 1000;

/** A span of one stream with all that is in it. `raws` is the provider's record of each arrival, as JSON text. */
export interface CompleteSpan extends Span {
  stream: JobPart["stream"];
  records: { record: RawRecord; raws: string[] }[];
}

/** Cuts complete spans into jobs that leave nothing out: one for each operation, or runs that may carry many streams. */
export function rawJobsFor(provider: string, spans: CompleteSpan[]): RawJob[] {
  const isBacklog = spans.reduce((sum, { records }) => sum + records.length, 0) > MAX_SINGLE_JOBS;
  const maxRows = isBacklog ? MAX_ROWS_IN_A_RUN : 1;
  let job = { parts: [] as RawPart[], raws: [] as string[], rows: 0 };
  const jobs = [job];
  const addPart = (
    { stream: { address, kind, generation }, through }: CompleteSpan,
    after: string,
  ): RawPart => {
    if (job.rows >= maxRows) {
      job = { parts: [], raws: [], rows: 0 };
      jobs.push(job);
    }
    const part: RawPart = {
      stream: { address, kind, generation },
      after,
      through: String(through),
      records: [],
    };
    job.parts.push(part);
    return part;
  };
  for (const span of spans) {
    let part = addPart(span, String(span.after));
    for (const { record, raws } of span.records) {
      const last = part.records.at(-1)?.position;
      if (job.rows >= maxRows && last && last !== record.position) {
        part.through = last;
        part = addPart(span, last);
      }
      for (const [at, arrival] of record.arrivals?.entries() ?? []) arrival.rawAt = job.raws.length + at;
      job.raws.push(...raws);
      job.rows += rowsIn(record);
      part.records.push(record);
    }
  }
  return jobs.flatMap(({ parts, raws }) =>
    parts[0] ? { v: JOB_VERSION, provider, parts, raws: packRaws(raws) } : [],
  );
}
