import type { SourceRecord } from "../sources/source.ts";
import type { Span } from "../streams/spans.ts";
import { isFields } from "../streams/unreadable.ts";
import { JOB_VERSION, type RawJob } from "./jobs.ts";

/** More records than this at once are a backlog, where a job each would cost more than the work. */
const MOST_SINGLE_JOBS = 50;
const MOST_ROWS_IN_A_RUN = 1000;

/** One contract call can pay a wallet some dozens of times. */
export const rowsIn = ({ raw }: { raw: unknown }): number =>
  (isFields(raw) && Array.isArray(raw.asset_balance_changes) && raw.asset_balance_changes.length) || 1;

export const isBacklog = (records: SourceRecord[]): boolean => records.length > MOST_SINGLE_JOBS;

/** Cuts a complete span into jobs whose ranges leave nothing out: one for each operation, or runs. */
export function rawJobsFor(
  stream: RawJob["stream"],
  provider: string,
  span: Span,
  records: SourceRecord[],
  inRuns = isBacklog(records),
): RawJob[] {
  const mostRows = inRuns ? MOST_ROWS_IN_A_RUN : 1;
  const groups: SourceRecord[][] = [[]];
  let rows = 0;
  for (const record of records) {
    if (rows >= mostRows && groups.at(-1)?.at(-1)?.position !== record.position) {
      groups.push([]);
      rows = 0;
    }
    groups.at(-1)?.push(record);
    rows += rowsIn(record);
  }
  const { address, kind, generation } = stream;
  return groups.map((group, index) => ({
    v: JOB_VERSION,
    stream: { address, kind, generation },
    provider,
    after: String(groups[index - 1]?.at(-1)?.position ?? span.after),
    through: String(index === groups.length - 1 ? span.through : group.at(-1)?.position),
    records: group.map(({ position, raw, after }) => ({
      position: String(position),
      raw,
      after: after?.toString(),
    })),
  }));
}
