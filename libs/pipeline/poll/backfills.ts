// The part of `plan` that reads holes: a backlog, lost jobs, and gaps that a provider now has. A record at or
// past its end closes a hole. Where there is none, empty pages are believed once they are old and repeated.

import {
  contains,
  endsAtRecord,
  isEmpty,
  max,
  min,
  OPEN_END,
  type Span,
  without,
} from "../../domain/ranges/spans.ts";
import { lastWholeLedger, ledgerEnd, ledgerOf } from "../../domain/stellar/toid.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { groupBy } from "./group-by.ts";
import type { HoleMemory, Outcome, PlanState, Read } from "./plan-state.ts";

const BACKOFF_MS = { min: 500, failed: 1000, atRecord: 1500, max: 120_000 };
/** No backend that is still in service is this far behind: about ten minutes. */
const BELIEVED_AFTER = { ledgers: 120, ms: 30_000 };
/** Reading quiet holes again is a precaution, which must not use up a rate limit. */
const QUIET_READ_INTERVAL_MS = 3000;
const REQUESTS = { ledger: 1.5, wallet: 3 };
/** A hole narrower than this many runs is finished before a second reader could help. */
const MIN_RUNS_TO_SPLIT = 3;

/** Holes with the same `end` can be read together. A tail's end moves with its lane. */
export interface Hole {
  stream: Stream;
  span: Span;
  end: string;
}

export function holesOf(
  stream: Stream,
  unread: Span[],
  inJobs: Span[],
  laneStart: bigint,
  oldest?: number,
): Hole[] {
  const held = oldest === undefined ? OPEN_END : ledgerEnd(oldest - 1);
  const fillable = stream.gaps.flatMap(({ after, through }) =>
    without({ after: max(after, held), through }, inJobs),
  );
  return [...unread, ...fillable].flatMap(({ after, through }) => {
    const [span, end] =
      through === OPEN_END ? [{ after, through: laneStart }, "tail"] : [{ after, through }, String(through)];
    return isEmpty(span) ? [] : { stream, span, end };
  });
}

/** The network's payments cost requests for each ledger, and a wallet alone costs some for each wallet. */
function cheapestGroups(holes: Hole[]): Hole[][] {
  const sorted = holes.sort((a, b) => Number(a.span.after - b.span.after));
  const costs = sorted.map(
    ({ stream, span }, alone) =>
      (stream.kind === "wallet"
        ? (ledgerOf(span.through) - lastWholeLedger(span.after)) * REQUESTS.ledger
        : Infinity) +
      alone * REQUESTS.wallet,
  );
  const cheapest = costs.reduce((a, b) => Math.min(a, b), sorted.length * REQUESTS.wallet);
  const alone = costs.includes(cheapest) ? costs.indexOf(cheapest) : sorted.length;
  return [...sorted.slice(0, alone).map((hole) => [hole]), sorted.slice(alone)].filter(
    ({ length }) => length > 0,
  );
}

function readsFor(holes: Hole[]): (Read & { hole: string })[] {
  const byEnd = groupBy(holes, ({ span }) => span.through);
  return [...byEnd.values()].flatMap(cheapestGroups).map((group) => {
    const [{ stream, span, end }] = group as [Hole];
    const isAlone = group.length === 1;
    return {
      hole: `${isAlone ? stream.id : "many"} ${end}`,
      span: isAlone ? span : { after: ledgerEnd(lastWholeLedger(span.after)), through: span.through },
      members: group.map((hole) => ({ stream: hole.stream, after: hole.span.after })),
      manner: "resume",
      quiet: stream.quiet,
    };
  });
}

/** One run from the middle of a hole cuts it in two, and each part then has a reader. */
function sampleOf(read: Read, memory: HoleMemory | undefined): Read[] {
  if (!memory?.stride || read.members.length > 1) return [];
  const first = lastWholeLedger(read.span.after);
  const width = lastWholeLedger(min(read.span.through, memory.emptyAfter ?? OPEN_END)) - first;
  // The hole's own reader is a run ahead by the time that the sample is back.
  const after = ledgerEnd(first + Math.ceil((width + memory.stride) / 2));
  const span = { after, through: read.span.through };
  return width < MIN_RUNS_TO_SPLIT * memory.stride ? [] : [{ ...read, span, manner: "sample", quiet: [] }];
}

type Memory = Pick<PlanState, "holes" | "nextQuietReadAt">;

export function planBackfills(
  state: PlanState,
  holes: Hole[],
  isFull: boolean,
  now: number,
): { reads: Read[]; memory: Memory; wakeAt: number } {
  const underWay = state.reads.filter(({ lane }) => lane === undefined);
  const taken = new Set(
    underWay.flatMap(({ members, manner }) =>
      manner === "sample" ? [] : members.map(({ stream, after }) => `${stream.id} ${after}`),
    ),
  );
  const isTaken = ({ members }: Read): boolean =>
    members.some(({ stream, after }) => taken.has(`${stream.id} ${after}`));
  const all = readsFor(holes);
  const known = new Map<string, HoleMemory>();
  for (const { hole, span } of all) {
    const before = state.holes.get(hole);
    if (before && span.after >= (before.after ?? 0n)) known.set(hole, before);
  }
  const memory = { holes: known, nextQuietReadAt: state.nextQuietReadAt };
  const slots = isFull ? 0 : state.maxBackfills - underWay.length;
  const reads: Read[] = [];
  let wakeAt = Number.POSITIVE_INFINITY;
  // In turns, so that one long backlog cannot shut the others out.
  for (const read of all.sort(
    (a, b) => (known.get(a.hole)?.lastReadAt ?? 0) - (known.get(b.hole)?.lastReadAt ?? 0),
  )) {
    if (reads.length >= slots) break;
    const { dueAt = 0, emptySince = now } = known.get(read.hole) ?? {};
    const isPrecaution = contains(read.quiet, read.span) && !endsAtRecord(read.span);
    const readyAt = Math.max(dueAt, isPrecaution ? memory.nextQuietReadAt : 0);
    if (readyAt > now) wakeAt = Math.min(wakeAt, readyAt);
    if (readyAt > now || isTaken(read)) continue;
    if (isPrecaution) memory.nextQuietReadAt = now + QUIET_READ_INTERVAL_MS;
    const isDeep = state.tip - ledgerOf(read.span.through) >= BELIEVED_AFTER.ledgers;
    reads.push({ ...read, believesQuiet: isDeep && now - emptySince >= BELIEVED_AFTER.ms });
  }
  const samples = all
    .filter(({ hole }) => !underWay.some((read) => read.hole === hole && read.manner === "sample"))
    .flatMap((read) => sampleOf(read, known.get(read.hole)))
    .sort(({ span: a }, { span: b }) => Number(b.through - b.after - (a.through - a.after)));
  return { reads: [...reads, ...samples].slice(0, Math.max(0, slots)), memory, wakeAt };
}

/** A hole that a read has left open waits as long again as it has so far. */
export function backoffAfter(
  state: PlanState,
  read: Read,
  outcome: Outcome | undefined,
  now: number,
): Pick<PlanState, "holes"> {
  const { hole = "", span, manner, members } = read;
  const holes = new Map(state.holes);
  const before = holes.get(hole) ?? { lastReadAt: 0, dueAt: 0 };
  const { complete = span, hasMore, isWorthSharing } = outcome ?? {};
  if (!outcome || outcome.isStuck) {
    holes.set(hole, { ...before, lastReadAt: now, dueAt: now + BACKOFF_MS.failed, stride: undefined });
  } else if (manner === "sample") {
    // What lies before its first record holds nothing worth another sample.
    const key = isEmpty(complete) ? hole : `${members[0]?.stream.id} ${complete.after}`;
    holes.set(key, { ...before, emptyAfter: span.after });
  } else if (hasMore) {
    const stride = Math.max(1, lastWholeLedger(complete.through) - lastWholeLedger(complete.after));
    holes.set(hole, {
      lastReadAt: now,
      dueAt: now,
      emptyAfter: before.emptyAfter,
      stride: isWorthSharing ? stride : undefined,
    });
  } else {
    const { emptySince = now } = before;
    // The record that such a hole ends at is known to exist, so a backend that has it will soon be reached.
    const maxMs = endsAtRecord(span) || hole.endsWith("tail") ? BACKOFF_MS.atRecord : BACKOFF_MS.max;
    holes.set(hole, {
      lastReadAt: now,
      emptySince,
      after: span.after,
      dueAt: now + Math.min(maxMs, BACKOFF_MS.min + now - emptySince),
    });
  }
  return { holes };
}
