import { ledgersLeft, ledgersOf } from "../../domain/ranges/progress.ts";
import { clip, contains, isEmpty, OPEN_END, type Span, without } from "../../domain/ranges/spans.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import { type RawPart, type RawRecord, spanOf } from "../../platform/queues/jobs.ts";
import { rawJobsFor } from "../../platform/queues/raw-jobs.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { PipelineContext } from "../context.ts";
import { type Reader, type Reading, readSpan } from "../fetch/read-span.ts";
import type { Outcome, Read } from "./plan-state.ts";

/** Reading side by side pays only where the wait for a page is longer than the work on it. */
const SLOW_PAGE_MS = 40;
/** A job costs Redis as much as this many records do. */
const JOB_WEIGHT = 10;

type Change = Outcome["changes"][number];

/** A gap stays a hole, so starting again from its start would never get past a part that no provider has. */
export async function fetchRead(reader: Reader, read: Read): Promise<Reading | undefined> {
  const { span, members, manner, quiet, lane } = read;
  const [kind, addresses] = [
    members[0]?.stream.kind ?? "wallet",
    new Set(members.map(({ stream }) => stream.address)),
  ];
  const request = { ...span, kind, addresses, manner, quiet, urgency: lane ? "tip" : "backfill" } as const;
  let reading = await readSpan(reader, request);
  while (
    !lane &&
    reading?.hasMore &&
    isEmpty(reading.complete) &&
    reading.unavailable.through > reading.unavailable.after
  ) {
    const next = await readSpan(reader, { ...request, after: reading.unavailable.through });
    if (!next) break;
    if (!isEmpty(next.complete) || isEmpty(next.unavailable) || !next.hasMore)
      return { ...next, unavailable: { after: span.after, through: next.unavailable.through } };
    reading = next;
  }
  return reading && { ...reading, unavailable: { after: span.after, through: reading.unavailable.through } };
}

/** Each stream's share of a reading: a part of a job where there is something to record, and a change to its ranges. */
function distribute(
  { members }: Read,
  reading: Reading,
  isFinal: boolean,
): { parts: RawPart[]; changes: Change[] } {
  const records = new Map<string, RawRecord[]>(members.map(({ stream }) => [stream.address, []]));
  const starts = new Map(members.map(({ stream, after }) => [stream.address, after]));
  for (const { address, position, record } of reading.records)
    if (position > (starts.get(address) ?? OPEN_END)) records.get(address)?.push(record);
  const parts: RawPart[] = [];
  const changes = members.map(({ stream, after }): Change => {
    const own = (span: Span): Span => clip(span, { after, through: OPEN_END });
    const [complete, unavailable, found = []] = [
      own(reading.complete),
      own(reading.unavailable),
      records.get(stream.address),
    ];
    // A job ends at its last record, so that if it is lost no empty page can close its hole.
    // A contract's empty range still takes a job, since that is what moves its fold.
    const through =
      stream.kind === "contract" ? complete.through : BigInt(found.at(-1)?.position ?? complete.after);
    if (through > complete.after)
      parts.push({ stream, after: String(complete.after), through: String(through), records: found });
    // Ledgers that looked quiet are no gap. They count as read only when no provider could show otherwise.
    const believed = isFinal ? stream.quiet.map((span) => clip(span, unavailable)) : [];
    return {
      stream,
      covered: [{ after: through, through: complete.through }, ...believed].filter((span) => !isEmpty(span)),
      quiet: [own(reading.quiet)].filter((span) => !contains(stream.quiet, span)),
      unavailable: without(unavailable, stream.quiet, stream.gaps, stream.covered),
    };
  });
  return {
    parts,
    changes: changes.filter(
      ({ covered, quiet, unavailable }) => covered?.[0] ?? quiet?.[0] ?? unavailable?.[0],
    ),
  };
}

/** Passes on all that a read has shown: records to the queue, and the rest to the streams' rows. */
export async function passOn(
  { store, queues, pool, log }: PipelineContext,
  read: Read,
  reading: Reading,
): Promise<Outcome> {
  const { provider, unavailable, complete, quiet, hasMore, ceiling } = reading;
  const streams = new Map<string, Stream>(read.members.map(({ stream }) => [stream.address, stream]));
  const isFinal =
    !isEmpty(unavailable) &&
    !pool.mayHold(read.members[0]?.stream.kind ?? "wallet", ledgerOf(unavailable.through));
  const { parts, changes } = distribute(read, reading, isFinal);
  const jobs = rawJobsFor(provider.name, parts);
  const ids = jobs.length > 0 ? await queues.addRaw(jobs, read.isRepair) : [];

  const paid = new Set(parts.map(({ stream }) => stream.address));
  const isWhole = read.lane && read.members.length > 1 && isEmpty(unavailable);
  const idle = new Set(
    read.members.flatMap(({ stream, after }) =>
      isWhole && after <= complete.after && !paid.has(stream.address) ? stream : [],
    ),
  );
  if (changes.some(({ stream }) => idle.has(stream)))
    await store.advanceIdle([...idle], complete, quiet.through);
  await store.advanceStreams(changes.filter(({ stream }) => !idle.has(stream)));
  for (const { stream, unavailable: gaps = [] } of changes)
    for (const gap of gaps)
      log.error(
        { stream: stream.address, provider: provider.name, ...ledgersOf(gap) },
        "gap: no provider has these ledgers",
      );

  if (read.believesQuiet && !hasMore && quiet.through === read.span.through) {
    const believed: Change[] = [];
    // With a deposit past the hole, some backend can prove its end, and no empty page is needed.
    for (const { stream, after } of read.members)
      if (!(await store.hasDepositsAfter(stream, quiet.through)))
        believed.push({ stream, covered: [clip(quiet, { after, through: OPEN_END })] });
    await store.advanceStreams(believed);
    changes.push(...believed);
  }
  const behind =
    !read.lane && hasMore ? [...streams.values()].filter(({ backlogSince }) => !backlogSince) : [];
  if (behind.length > 0)
    await store.noteBacklog(behind.map((stream) => ({ stream, ledgers: ledgersLeft(stream, ceiling) })));
  return {
    jobs: jobs.flatMap((job, index) =>
      job.parts.map((part) => ({
        id: ids[index] ?? "",
        stream: streams.get(part.stream.address) as Stream,
        span: spanOf(part),
        weight: part.records.length + JOB_WEIGHT / job.parts.length,
      })),
    ),
    changes,
    complete,
    quiet,
    hasMore,
    isStuck: hasMore && isEmpty(complete) && isEmpty(unavailable) && read.manner !== "sample",
    isWorthSharing: reading.firstPageMs >= SLOW_PAGE_MS && !provider.source.client.budget.isTight,
  };
}
