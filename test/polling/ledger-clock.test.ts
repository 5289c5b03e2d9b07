import { expect, test } from "vitest";
import { Random } from "../../libs/dev/simulator/random.ts";
import { LedgerClock } from "../../libs/pipeline/poll/ledger-clock.ts";

const SETTLING_LEDGERS = 30;

/** Follows ledgers with these gaps in simulated time, and tells of those after the clock has settled. */
function follow(gapsMs) {
  const clock = new LedgerClock();
  const ledgers = [];
  let [now, polls, closesAt] = [0, 0, gapsMs[0]];
  while (ledgers.length < gapsMs.length) {
    const known = ledgers.length;
    polls++;
    while (closesAt <= now) {
      ledgers.push({ lateMs: now - closesAt, polls });
      polls = 0;
      closesAt += gapsMs[ledgers.length];
    }
    const next = clock.next(now, ledgers.length - known);
    expect(next).toBeGreaterThan(now);
    now = next;
  }
  const settled = ledgers.slice(SETTLING_LEDGERS);
  const late = settled.map(({ lateMs }) => lateMs).sort((a, b) => a - b);
  const allPolls = settled.reduce((sum, ledger) => sum + ledger.polls, 0);
  return {
    medianMs: late[late.length >> 1],
    worstMs: late.at(-1),
    polls: allPolls,
    pollsEach: allPolls / late.length,
  };
}

function gapsAround(meanMs, count = 300) {
  const random = new Random(meanMs);
  return Array.from({ length: count }, () => meanMs - 400 + random.int(801));
}

test.each([2500, 5000, 6000])("ledgers about %i ms apart are found soon, in a few polls each", (meanMs) => {
  const { medianMs, pollsEach } = follow(gapsAround(meanMs));
  expect(medianMs).toBeLessThan(350);
  expect(pollsEach).toBeLessThan(3);
});

test("a change of pace is learnt", () => {
  expect(follow([...gapsAround(5000, 15), ...gapsAround(3000, 100)]).medianMs).toBeLessThan(350);
});

test("a stalled network is polled less than once a second, and its next ledger is not missed for long", () => {
  const { polls, worstMs } = follow([
    ...gapsAround(5000, SETTLING_LEDGERS),
    600_000,
    ...gapsAround(5000, 20),
  ]);
  expect(polls).toBeLessThan(600);
  expect(worstMs).toBeLessThan(2500);
});
