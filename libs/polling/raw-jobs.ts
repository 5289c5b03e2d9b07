import { JOB_VERSION, type RawJob } from "../queues/jobs.ts";
import type { SourceRecord } from "../sources/source.ts";
import type { Span } from "../streams/spans.ts";

/** More records than this on one page are a backlog, where a job each would cost more than the work. */
const MOST_SINGLE_JOBS = 50;

/** Cuts a complete span into jobs whose ranges leave nothing out: one for each operation, or one run. */
export function rawJobsFor(
  stream: RawJob["stream"],
  provider: string,
  span: Span,
  records: SourceRecord[],
): RawJob[] {
  const groups: SourceRecord[][] = [[]];
  for (const record of records) {
    const previous = groups.at(-1)?.at(-1);
    if (previous && previous.position !== record.position && records.length <= MOST_SINGLE_JOBS)
      groups.push([]);
    groups.at(-1)?.push(record);
  }
  const { address, kind, generation } = stream;
  return groups.map((group, index) => ({
    v: JOB_VERSION,
    stream: { address, kind, generation },
    provider,
    after: String(groups[index - 1]?.at(-1)?.position ?? span.after),
    through: String(index === groups.length - 1 ? span.through : group.at(-1)?.position),
    records: group.map(({ position, raw }) => ({ position: String(position), raw })),
  }));
}
