import { JOB_VERSION, type RawJob, type RawPart, type RawRecord, rowsIn } from "./jobs.ts";

/** More records than this at once are a backlog, where a job each would cost more than the work. */
const MAX_SINGLE_JOBS = 50;
const MAX_ROWS_IN_A_RUN = 1000;

/** Cuts complete ranges into jobs that leave nothing out: one for each operation, or runs that may carry many streams. */
export function rawJobsFor(provider: string, parts: RawPart[]): RawJob[] {
  const isBacklog = parts.reduce((sum, { records }) => sum + records.length, 0) > MAX_SINGLE_JOBS;
  const maxRows = isBacklog ? MAX_ROWS_IN_A_RUN : 1;
  const jobs: RawJob[] = [];
  let rows = maxRows;
  const open = ({ stream, through }: RawPart, after: string): RawPart => {
    if (rows >= maxRows) {
      jobs.push({ v: JOB_VERSION, provider, parts: [] });
      rows = 0;
    }
    const { address, kind, generation } = stream;
    const piece = { stream: { address, kind, generation }, after, through, records: [] as RawRecord[] };
    jobs.at(-1)?.parts.push(piece);
    return piece;
  };
  for (const part of parts) {
    let piece = open(part, part.after);
    for (const record of part.records) {
      const last = piece.records.at(-1)?.position;
      if (rows >= maxRows && last && last !== record.position) {
        piece.through = last;
        piece = open(part, last);
      }
      piece.records.push(record);
      rows += rowsIn(record);
    }
  }
  return jobs;
}
