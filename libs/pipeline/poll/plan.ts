// Invariant: every position of every stream is covered, a gap, in a job, or still to be read. That follows
// from the stored ranges alone, so whatever is lost here or in Redis is simply read again.
//
// New ledgers are read in a lane of their own, and never wait for the holes behind them. Example: a wallet
// has been read to ledger 100 and the tip is 9,000. Its lane reads from 8,995, while backfills read the
// hole between. When they reach its end, the lane goes on from the wallet's last record.

import { assert } from "../../domain/assert.ts";
import { applyChange, unread } from "../../domain/ranges/progress.ts";
import { contains, isEmpty, min, OPEN_END, reach, union } from "../../domain/ranges/spans.ts";
import { lastWholeLedger, ledgerEnd } from "../../domain/stellar/toid.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { backoffAfter, type Hole, holesOf, planBackfills } from "./backfills.ts";
import { groupBy } from "./group-by.ts";
import type { Flight, Lane, Outcome, PlanEvent, PlanState, Read } from "./plan-state.ts";

/** Reading more wallets than this one by one would not fit in 3,600 requests an hour. */
const MAX_WALLETS_ALONE = 2;
const ALL_WALLETS = "wallets";
/** A lane that is further behind than this jumps. One stream whose pages are short may go further. */
const MAX_BEHIND = { busy: 10, calm: 100 };
const JUMP_SHORT_OF_TIP = 5;
/** Records in jobs: enough to keep four store-writers busy. New ledgers may go past a backfill's limit. */
const MAX_IN_FLIGHT = { backfill: 15_000, tip: 25_000 };
const RETRY_MS = { min: 250, max: 4000 };
/** A job that keeps failing must not use up the provider's rate limit. */
const LOST_JOB_MS = { min: 2000, max: 16_000 };

const NEW_LANE: Lane = { readFor: 0, dueAt: 0, retryMs: 0, isBusy: false, quiet: [] };

/** The rows are the truth, except for what was written while they were being loaded. */
function load(state: PlanState, rows: Stream[], askedAt: number, now: number): PlanState {
  const streams = new Map(
    rows.map((row) => {
      const known = state.streams.get(row.address);
      const isNewer = known?.generation === row.generation && (known.changedAt ?? 0) >= askedAt;
      return [row.address, isNewer ? applyChange(row, { ...known, unavailable: known.gaps }) : row];
    }),
  );
  const isCurrent = ({ address, generation }: Stream): boolean =>
    streams.get(address)?.generation === generation;
  const open = ({ stream, span }: Flight): boolean =>
    isCurrent(stream) && !contains(streams.get(stream.address)?.covered ?? [], span);
  const flights = state.flights
    .filter(open)
    .map((flight) => ((flight.endedAt ?? askedAt) < askedAt ? { ...flight, isLost: true } : flight));
  const isGivenUp = ({ isLost, retryAt }: Flight): boolean => isLost === true && retryAt <= now;
  const givenUp = flights.filter(isGivenUp);
  const lost = state.lost
    .filter(open)
    .filter((old) => !givenUp.some(({ stream }) => stream.id === old.stream.id));
  const isRewound = [...state.streams.values()].some(
    (stream) => streams.has(stream.address) && !isCurrent(stream),
  );
  const hasNewWork =
    givenUp.length > 0 || rows.some(({ address, start }) => state.streams.get(address)?.start !== start);
  const lanes = [...state.lanes].map(([key, lane]): [string, Lane] => [
    key,
    hasNewWork ? { ...lane, dueAt: 0, readFor: 0 } : lane,
  ]);
  return {
    ...state,
    streams,
    // It is not watched while there is no stream, and a halt may end on a shorter chain.
    tip: rows.length > 0 ? state.tip : 0,
    flights: flights.filter((flight) => !isGivenUp(flight)),
    lost: [...lost, ...givenUp],
    reads: state.reads.filter(({ members }) => members.every(({ stream }) => isCurrent(stream))),
    lanes: new Map(isRewound ? [] : lanes),
  };
}

function finish(state: PlanState, read: Read, outcome: Outcome | undefined, now: number): PlanState {
  const streams = new Map(state.streams);
  for (const { stream, ...change } of outcome?.changes ?? []) {
    const known = streams.get(stream.address);
    assert(known?.generation === stream.generation, "a read outlived its stream");
    streams.set(stream.address, { ...applyChange(known, change), changedAt: now });
  }
  const waitMs = Math.max(LOST_JOB_MS.min / 2, ...state.lost.map((flight) => flight.waitMs)) * 2;
  const retry = { waitMs: read.isRepair ? Math.min(waitMs, LOST_JOB_MS.max) : LOST_JOB_MS.min };
  const added = (outcome?.jobs ?? []).map((job) => ({
    ...job,
    ...retry,
    addedAt: now,
    retryAt: now + retry.waitMs,
  }));
  const next = {
    ...state,
    streams,
    flights: [...state.flights, ...added],
    reads: state.reads.filter((each) => each !== read),
  };
  if (read.lane === undefined) return { ...next, ...backoffAfter(state, read, outcome, now) };

  const lane = state.lanes.get(read.lane) ?? NEW_LANE;
  const retryMs = !outcome || outcome.isStuck ? Math.min(lane.retryMs * 2 || RETRY_MS.min, RETRY_MS.max) : 0;
  const dueAt = now + (retryMs || (outcome?.hasMore ? 0 : state.idleMs));
  const cursor = outcome && read.lane === ALL_WALLETS ? outcome.complete.through : lane.cursor;
  const quiet = union(lane.quiet, outcome ? [outcome.quiet] : []).filter(
    ({ through }) => cursor && through > cursor,
  );
  const isBusy = !outcome || outcome.hasMore || read.manner === "sample";
  return {
    ...next,
    lanes: new Map(state.lanes).set(read.lane, { ...lane, dueAt, retryMs, isBusy, cursor, quiet }),
  };
}

function apply(state: PlanState, event: PlanEvent, now: number): PlanState {
  switch (event.type) {
    case "timer":
      return state;
    case "tip":
      return { ...state, tip: event.ledger };
    case "streams":
      return { ...load(state, event.streams, event.askedAt, now), oldest: event.oldest };
    case "jobs": {
      const hasEnded = ({ id, addedAt, endedAt }: Flight): boolean =>
        !endedAt && addedAt < event.askedAt && !event.underWay.has(id);
      return {
        ...state,
        flights: state.flights.map((each) => (hasEnded(each) ? { ...each, endedAt: now } : each)),
      };
    }
    case "read":
      return state.reads.includes(event.read) ? finish(state, event.read, event.outcome, now) : state;
  }
}

/** Where a lane reads from. Whatever its streams lack before that is a hole. */
function startOf(key: string, lane: Lane, tails: { stream: Stream; after: bigint }[], tip: number): bigint {
  const behind = (ledgers: number): bigint => ledgerEnd(Math.max(0, tip - ledgers));
  const near = behind(key === ALL_WALLETS || lane.isBusy ? MAX_BEHIND.busy : MAX_BEHIND.calm);
  if (key !== ALL_WALLETS) {
    const [{ stream, after }] = tails as [(typeof tails)[0]];
    return reach(after, stream.quiet) >= near ? after : behind(JUMP_SHORT_OF_TIP);
  }
  const current = tails
    .filter(({ after }) => after >= near)
    .map(({ after }) => ledgerEnd(lastWholeLedger(after)));
  const { cursor = OPEN_END, quiet } = lane;
  if (cursor <= behind(0) && reach(cursor, quiet) >= near) current.push(cursor);
  else if (current.length < tails.length) current.push(behind(JUMP_SHORT_OF_TIP));
  return current.reduce(min);
}

export interface Planned {
  state: PlanState;
  /** The reads to start. Each must be answered with a `read` event. */
  reads: Read[];
  /** When to send a `timer` event, if nothing else has happened. */
  wakeAt: number;
  /** Reading waits for the workers. */
  isFull: boolean;
  holes: Hole[];
}

export function plan(before: PlanState, event: PlanEvent, now: number): Planned {
  const state = apply(before, event, now);
  const streams = state.tip > 0 ? [...state.streams.values()] : [];
  const flights = groupBy(state.flights, ({ stream }) => stream.address);
  const inFlight = state.flights.reduce(
    (sum, each) => sum + (each.endedAt && !each.isLost ? 0 : each.weight),
    0,
  );
  const isOneLane = streams[0]?.kind === "wallet" && streams.length > MAX_WALLETS_ALONE;
  const lanes = new Map<string, Lane>();
  const holes: Hole[] = [];
  const wanted: Read[] = [];
  let wakeAt = Number.POSITIVE_INFINITY;
  for (const [key, members] of groupBy(streams, ({ address }) => (isOneLane ? ALL_WALLETS : address))) {
    const lane = state.lanes.get(key) ?? NEW_LANE;
    const tails = members.map((stream) => {
      const inJobs = flights.get(stream.address)?.map(({ span }) => span) ?? [];
      const spans = unread(stream, inJobs);
      return { stream, inJobs, spans, after: spans.at(-1)?.after ?? OPEN_END };
    });
    const after = startOf(key, lane, tails, state.tip);
    for (const { stream, spans, inJobs } of tails)
      holes.push(...holesOf(stream, spans, inJobs, after, state.oldest));
    lanes.set(key, lane);
    if (inFlight >= MAX_IN_FLIGHT.tip || state.reads.some((read) => read.lane === key)) continue;
    const hasJumped = !isOneLane && tails.some((tail) => tail.after < after);
    // A sample shows nothing to be quiet, so the lane is read again as soon as it can resume.
    if (lane.readFor === state.tip && now < lane.dueAt && !(lane.hasJumped && !hasJumped)) {
      wakeAt = Math.min(wakeAt, lane.dueAt);
      continue;
    }
    lanes.set(key, { ...lane, readFor: state.tip, hasJumped });
    wanted.push({
      lane: key,
      span: { after, through: OPEN_END },
      members: tails.map((tail) => ({ stream: tail.stream, after: tail.after })),
      manner: hasJumped ? "sample" : "resume",
      quiet: isOneLane ? lane.quiet : (members[0]?.quiet ?? []),
    });
  }
  const isFull = inFlight >= MAX_IN_FLIGHT.backfill;
  const backfills = planBackfills(state, holes, isFull, now);
  const lost = new Set(state.lost.map(({ stream }) => stream.id));
  const reads = [...wanted, ...backfills.reads].map((read) => ({
    ...read,
    isRepair: read.members.some(({ stream }) => lost.has(stream.id)),
  }));
  assert(
    reads.every(({ span }) => !isEmpty(span)),
    "an empty read was planned",
  );
  const next = { ...state, ...backfills.memory, lanes, reads: [...state.reads, ...reads] };
  return { state: next, reads, wakeAt: Math.min(wakeAt, backfills.wakeAt), isFull, holes };
}
