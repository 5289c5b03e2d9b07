import { expect, test } from "vitest";
import { ledgerEnd, ledgerOf } from "../../libs/domain/stellar/toid.ts";
import { plan } from "../../libs/pipeline/poll/plan.ts";
import { initialPlan } from "../../libs/pipeline/poll/plan-state.ts";

const wallet = (id, start, covered = []) => ({
  id,
  address: `G${id}`,
  kind: "wallet",
  generation: "g",
  start: ledgerEnd(start),
  covered,
  gaps: [],
  quiet: [],
});
const spanOf = (after, through = after) => ({ after: ledgerEnd(after), through: ledgerEnd(through) });
const outcomeOf = (complete, quiet = complete) => ({
  jobs: [],
  changes: [],
  complete,
  quiet,
  hasMore: false,
});

/** Tells a plan of events, and returns the reads that each starts. */
function startPlan(tip, streams) {
  const planner = {
    state: initialPlan(7000, 4),
    now: 1,
    tell(event) {
      const { state, reads, wakeAt } = plan(planner.state, event, planner.now++);
      Object.assign(planner, {
        state,
        wakeAt,
        lane: reads.find(({ lane }) => lane),
        backfill: reads.find(({ lane }) => !lane),
      });
    },
    load: (streams) => planner.tell({ type: "streams", streams, oldest: 1, askedAt: planner.now }),
  };
  planner.load(streams);
  planner.tell({ type: "tip", ledger: tip });
  return planner;
}

test("a lane whose reads fail backs off", () => {
  const planner = startPlan(100, [wallet(1, 99)]);
  const waits = Array.from({ length: 6 }, () => {
    const failedAt = planner.now;
    planner.tell({ type: "read", read: planner.lane });
    planner.now = planner.wakeAt;
    planner.tell({ type: "timer" });
    return planner.now - 1 - failedAt;
  });
  expect(waits).toEqual([250, 500, 1000, 2000, 4000, 4000]);
});

test("a lane that has jumped resumes as soon as it has found a record", () => {
  const planner = startPlan(9000, [wallet(1, 100)]);
  const { lane: read, backfill } = planner;
  expect([read.manner, read.span.after, backfill.span]).toEqual([
    "sample",
    ledgerEnd(8995),
    spanOf(100, 8995),
  ]);
  const span = spanOf(8997, 8999);
  const jobs = [{ id: "job", stream: read.members[0].stream, span, weight: 1 }];
  planner.tell({ type: "read", read, outcome: { ...outcomeOf(span, spanOf(8999)), jobs } });
  expect([planner.lane.manner, planner.lane.span.after]).toEqual(["resume", span.through]);
});

test("the wallets' lane does not stay past the tip of a shorter chain", () => {
  const planner = startPlan(
    900_000,
    [1, 2, 3].map((id) => wallet(id, 1)),
  );
  const read = planner.lane;
  planner.tell({ type: "tip", ledger: 500 });
  planner.tell({ type: "read", read, outcome: outcomeOf(spanOf(ledgerOf(read.span.after))) });
  expect(planner.lane.span.after).toBe(ledgerEnd(495));
});

test.for([
  [100, true],
  [10, false],
])(
  "a hole that has long looked empty is believed unless it has grown: from %i, %s",
  ([start, believesQuiet]) => {
    const covered = [spanOf(200, 400)];
    const planner = startPlan(400, [wallet(1, 100, covered)]);
    planner.tell({ type: "read", read: planner.backfill, outcome: outcomeOf(spanOf(100), spanOf(100, 200)) });
    planner.now = 100_000;
    planner.load([wallet(1, start, covered)]);
    expect(planner.backfill).toMatchObject({ span: spanOf(start, 200), believesQuiet });
  },
);
