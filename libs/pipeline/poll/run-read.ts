import { ledgersLeft, ledgersOf } from "../../domain/ranges/progress.ts";
import { clip, isEmpty, OPEN_END, type Span, union, without } from "../../domain/ranges/spans.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import { spanOf } from "../../platform/queues/jobs.ts";
import { type CompleteSpan, rawJobsFor } from "../../platform/queues/raw-jobs.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { Store } from "../../store/store.ts";
import type { PipelineContext } from "../context.ts";
import { type Reader, type Reading, readSpan } from "../fetch/read-span.ts";
import { groupBy } from "./group-by.ts";
import type { Outcome, Read } from "./plan-state.ts";

/** Reading side by side pays only where the wait for a page is longer than the work on it. */
const SLOW_PAGE_MS = 40;
/** A job costs Redis as much as this many records do. */
const JOB_WEIGHT = 10;

type Change = Outcome["changes"][number];

const kindOf = ({ members }: Read): Stream["kind"] => members[0]?.stream.kind ?? "wallet";

export async function fetchRead(reader: Reader, read: Read): Promise<Reading | undefined> {
  const { span, manner, quiet, lane } = read;
  const addresses = new Set(read.members.map(({ stream }) => stream.address));
  const request = {
    ...span,
    kind: kindOf(read),
    addresses,
    manner,
    quiet,
    urgency: lane ? "tip" : "backfill",
  } as const;
  let reading = await readSpan(reader, request);
  // A gap stays a hole, so starting again from its start would never get past a part that no provider has.
  while (!lane && reading?.hasMore && isEmpty(reading.complete) && !isEmpty(reading.unavailable))
    reading = await readSpan(reader, { ...request, after: reading.unavailable.through });
  return reading && { ...reading, unavailable: { after: span.after, through: reading.unavailable.through } };
}

/** Each stream's share of a reading: a part of a job where there is something to record, and a change to its ranges. */
function distribute(
  { members }: Read,
  reading: Reading,
  isFinal: boolean,
): { parts: CompleteSpan[]; changes: Change[] } {
  const listed = groupBy(reading.records, ({ address }) => address);
  const parts: CompleteSpan[] = [];
  const changes: Change[] = [];
  for (const { stream, after } of members) {
    const own = (span: Span): Span => clip(span, { after, through: OPEN_END });
    const [complete, unavailable] = [own(reading.complete), own(reading.unavailable)];
    const found = listed.get(stream.address)?.filter(({ position }) => position > after) ?? [];
    // A job ends at its last record, so that if it is lost no empty page can close its hole.
    // A contract's empty range still takes a job, since that is what moves its fold.
    const through =
      stream.kind === "contract" ? complete.through : (found.at(-1)?.position ?? complete.after);
    if (through > complete.after) parts.push({ stream, after: complete.after, through, records: found });
    // Ledgers that looked quiet are no gap. They count as read only when no provider could show otherwise.
    const believed = isFinal ? stream.quiet.map((span) => clip(span, unavailable)) : [];
    const change = {
      covered: union([{ after: through, through: complete.through }], believed),
      quiet: without(own(reading.quiet), stream.quiet),
      unavailable: without(unavailable, stream.quiet, stream.gaps, stream.covered),
    };
    if (Object.values(change).some(({ length }) => length > 0)) changes.push({ stream, ...change });
  }
  return { parts, changes };
}

/** At the tip, the wallets that were paid nothing move together. */
async function storeChanges(
  store: Store,
  read: Read,
  reading: Reading,
  parts: CompleteSpan[],
  changes: Change[],
): Promise<void> {
  const { unavailable, complete, quiet } = reading;
  const paid = new Set(parts.map(({ stream }) => stream.address));
  const together = read.lane && read.members.length > 1 && isEmpty(unavailable) ? read.members : [];
  const idle = new Set(
    together.flatMap(({ stream, after }) =>
      after > complete.after || paid.has(stream.address) ? [] : stream,
    ),
  );
  const others = changes.filter(({ stream }) => !idle.has(stream));
  if (others.length < changes.length) await store.advanceIdle([...idle], complete, quiet.through);
  await store.advanceStreams(others);
}

/** With a deposit past the hole, some backend can prove its end, and no empty page is believed. */
async function believeQuiet(store: Store, { members }: Read, quiet: Span): Promise<Change[]> {
  const changes: Change[] = [];
  for (const { stream, after } of members)
    if (!(await store.hasDepositsAfter(stream, quiet.through)))
      changes.push({ stream, covered: [clip(quiet, { after, through: OPEN_END })] });
  await store.advanceStreams(changes);
  return changes;
}

/** Passes on all that a read has shown: records to the queue, and the rest to the streams' rows. */
export async function passOn(
  { store, queues, pool, log }: PipelineContext,
  read: Read,
  reading: Reading,
): Promise<Outcome> {
  const { provider, unavailable, complete, quiet, hasMore, ceiling } = reading;
  const streams = new Map(read.members.map(({ stream }) => [stream.address, stream]));
  const isFinal = !pool.mayHold(kindOf(read), ledgerOf(unavailable.through));
  const { parts, changes } = distribute(read, reading, isFinal);
  const jobs = rawJobsFor(provider.name, parts);
  const ids = jobs.length > 0 ? await queues.addRaw(jobs, read.isRepair) : [];
  await storeChanges(store, read, reading, parts, changes);
  for (const { stream, unavailable: gaps = [] } of changes)
    for (const gap of gaps.map(ledgersOf))
      log.error(
        { stream: stream.address, provider: provider.name, ...gap },
        "gap: no provider has these ledgers",
      );
  if (read.believesQuiet && !hasMore && quiet.through === read.span.through)
    changes.push(...(await believeQuiet(store, read, quiet)));
  const behind = [...streams.values()].filter(({ backlogSince }) => hasMore && !read.lane && !backlogSince);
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
