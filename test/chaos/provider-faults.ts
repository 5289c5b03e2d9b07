import { setTimeout as sleep } from "node:timers/promises";
import { toid } from "../../libs/stellar/toid.ts";
import { until } from "./wait.ts";

/** Several ledgers, so that a fault of the tip shows. */
const SPELL_MS = 2500;

const horizon = ({ providers }) => [providers.horizon];
const either = ({ providers, random }) => [random.pick(Object.values(providers))];
const both = ({ providers }) => Object.values(providers);
const eitherOrBoth = (run) => (run.random.chance(0.5) ? either(run) : both(run));

/** Lasts for a spell, and until each victim has had a number of requests. */
const misbehave =
  (what, victimsOf, faultsOf, requests = 5) =>
  async (run) => {
    const victims = victimsOf(run);
    const names = victims.map(({ name }) => name).join(" and ");
    const before = victims.map((victim) => victim.requests());
    const faults = faultsOf(run);
    const cures = victims.map((victim) => victim.afflict(faults));
    run.note(`${names}: ${what}`);
    await sleep(SPELL_MS);
    await until(`${names} to be asked`, () =>
      victims.every((victim, index) => victim.requests() >= before[index] + requests),
    );
    for (const cure of cures) cure();
    run.note(`${names}: no longer ${what}`);
    await sleep(run.random.int(2000));
  };

/** With more than a page waiting to be read. */
const withBacklog =
  (faults) =>
  ({ traffic }) => {
    traffic.closeBacklog();
    return faults;
  };

export const BROKEN_ANSWERS = [
  misbehave("repeating pages", both, withBacklog({ repeatRate: 0.7 }), 20),
  misbehave("stalling", either, () => ({ stallRate: 1 }), 3),
  misbehave("returning errors", eitherOrBoth, withBacklog({ errorRate: 0.4 }), 10),
];

/** These share a track, so that a provider with a false history is never the only one left to ask. */
export const MISLEADING_ANSWERS = [
  misbehave("behind", eitherOrBoth, ({ random }) => ({ lagLedgers: 3 + random.int(20) })),
  misbehave("frozen", eitherOrBoth, ({ chain }) => ({ frozenAt: chain.latestLedger })),
  misbehave("answering 404", eitherOrBoth, () => ({ isMisrouted: true })),
  // Ledgers close a dozen times faster here than on a real network, and the limit is scaled to match.
  misbehave("rate-limiting", horizon, () => ({ rateLimit: { perHour: 180_000, burst: 2 } })),
  misbehave("fronting a lagging backend", both, withBacklog({ laggingBackend: { rate: 0.4, ledgers: 5 } })),
  misbehave("on another network", either, ({ chain }) => ({
    passphrase: "Some Other Network",
    straysAt: chain.firstLedger,
  })),
  misbehave("disagreeing on recent ledgers", either, ({ chain }) => ({ straysAt: chain.latestLedger - 3 })),
];

/** Takes away ledgers that no one has read yet. */
export const prune = misbehave("pruned", eitherOrBoth, ({ chain, traffic }) => {
  for (let ledger = 0; ledger < 3; ledger++) traffic.close(5);
  return { elderLedger: chain.latestLedger };
});

/** Every provider leaves out the payments and trades of one transaction in five, in a ledger not yet read. */
export const omit = misbehave("leaving out payments and trades", both, ({ traffic }) => {
  const { sequence, transactions } = traffic.close(10);
  const left = transactions.filter(({ order }) => order % 5 === 0);
  const omitted = new Set(left.map(({ order }) => toid(sequence, order, 1)));
  traffic.excuses.push(({ repaired }) => omitted.has(BigInt(repaired)));
  return { omit: omitted };
});
