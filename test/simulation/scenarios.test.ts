import { expect, test } from "vitest";
import { Chain } from "../../libs/dev/simulator/chain.ts";
import { ledgerOf, toid } from "../../libs/domain/stellar/toid.ts";
import { pay } from "./payments.ts";
import { differenceFromChain, unfinished } from "./truth.ts";
import { processForEach, World } from "./world.ts";

const MINUTE = 60_000;
const DEFAULT_HORIZON = { perHour: 3600, burst: 100 };

/** Wallets that have each been paid once, so that Horizon knows them, and are watched from the first ledger. */
function setUp({ wallets: count = 1, ...options } = {}, beforeStart = () => {}) {
  const world = new World({ print: process.env.SIMULATION_LOG ? console.log : undefined, ...options });
  const wallets = Array.from({ length: count }, () => world.newWallet());
  for (const wallet of wallets) pay(world, wallet);
  beforeStart(world, wallets[0]);
  world.network.start();
  world.operate("sets up", () => wallets.map((wallet) => world.watch(wallet, world.chain.firstLedger)));
  return { world, wallet: wallets[0], time: world.time, chain: world.chain };
}

/** Pays the wallets in turn, once a ledger, and gives each payment's delay in rising order. */
async function delaysOver(world, ms) {
  const { time, wallets, network } = world;
  const payments = [];
  for (const end = time.now + ms; time.now < end; await time.run(network.intervalMs)) {
    payments.push(pay(world, wallets[payments.length % wallets.length]));
  }
  await time.until(() => payments.every(({ row }) => row), 2 * MINUTE);
  const delays = payments.map(({ delayMs }) => delayMs).sort((a, b) => a - b);
  const measured = { median: delays[delays.length >> 1], max: delays.at(-1) };
  if (process.env.SIMULATION_FIGURES) console.log(expect.getState().currentTestName, measured);
  return measured;
}

function countRefusals(provider) {
  const counts = { requests: 0, refused: 0 };
  provider.observers.push((_request, { status }) => {
    counts.requests++;
    if (status === 429) counts.refused++;
  });
  return counts;
}

async function expectTruth(world, timeoutMs = 2 * MINUTE) {
  const through = world.chain.latestLedger;
  await world.time.until(() => !unfinished(world, through), timeoutMs);
  expect(unfinished(world, through) ?? differenceFromChain(world, through)).toBeUndefined();
}

test.each([2000, 200])(
  "a scan that RPC refuses above %i ledgers shrinks, and the tip does not wait",
  async (maxScanLedgers) => {
    const { world } = setUp({ pastLedgers: 6000 }, (world, wallet) => {
      world.network.traffic = () => {
        if (world.chain.latestLedger % 700 === 0) pay(world, wallet);
        return [];
      };
    });
    world.addProvider("rpc", { maxScanLedgers });
    world.deploy();
    expect((await delaysOver(world, MINUTE)).max).toBeLessThan(15_000);
    await expectTruth(world, 5 * MINUTE);
  },
);

const RESETS = ["seconds", "unix"];

test.each(RESETS)(
  "two wallets and two pollers stay within a default Horizon's limit (reset in %s)",
  async (reset) => {
    const { world, time, chain } = setUp({ wallets: 2 });
    const counts = countRefusals(world.addProvider("horizon", { rateLimit: { ...DEFAULT_HORIZON, reset } }));
    world.deploy({ layout: processForEach(2) });
    // Long enough to use up the burst, if it is being used up.
    await delaysOver(world, 10 * MINUTE);
    const midway = chain.latestLedger;
    expect((await delaysOver(world, 10 * MINUTE)).median).toBeLessThan(500);
    expect(counts.refused).toBe(0);
    for (const { rechecked } of world.tables.streams.values())
      expect(ledgerOf(rechecked[0] ?? 0n)).toBeGreaterThan(midway);
    await time.run(10_000);
    await expectTruth(world);
  },
);

test.each(RESETS)("a limit of 2,000 an hour is learnt (reset in %s)", async (reset) => {
  const { world } = setUp();
  const counts = countRefusals(
    world.addProvider("horizon", { rateLimit: { perHour: 2000, burst: 100, reset } }),
  );
  world.deploy({ layout: processForEach(1) });
  await delaysOver(world, 10 * MINUTE);
  expect((await delaysOver(world, 20 * MINUTE)).median).toBeLessThan(6000);
  expect(counts.refused).toBeLessThan(counts.requests / 50);
  await expectTruth(world);
});

test.each(RESETS)("a limit above 3,600 an hour is learnt and used (reset in %s)", async (reset) => {
  const { world, wallet, time } = setUp();
  const counts = countRefusals(
    world.addProvider("rpc", { rateLimit: { perHour: 36_000, burst: 100, reset } }),
  );
  world.deploy({ layout: processForEach(1) });
  // Each takes a request of its own: 18,000 an hour.
  for (let ledger = 0; ledger < 60; ledger++) {
    for (let count = 0; count < 25; count++) pay(world, wallet);
    await time.run(5000);
  }
  expect((await delaysOver(world, MINUTE)).max).toBeLessThan(15_000);
  expect(counts.refused).toBeLessThan(counts.requests / 50);
  await expectTruth(world, MINUTE);
});

test.each([
  ["its headers", { reset: "seconds" }],
  ["a Unix time", { reset: "unix" }],
  ["a bare 429", { omitsHeaders: true }],
])(
  "dust on an RPC that limits its rate with %s delays a deposit by no more than its requests",
  async (_, limit) => {
    const { world, wallet, time } = setUp();
    world.addProvider("rpc", { rateLimit: { ...DEFAULT_HORIZON, ...limit } });
    world.deploy();
    await time.run(MINUTE);
    for (let count = 0; count < 110; count++) pay(world, wallet, 1n);
    await time.run(5000);
    expect((await delaysOver(world, 5000)).max).toBeLessThan(45_000);
    await expectTruth(world, 3 * MINUTE);
  },
);

test("a transaction that a lone RPC never serves is one hole or dead letter, and the rest flow", async () => {
  const { world, wallet, time } = setUp();
  const unservedTransactions = new Set();
  world.addProvider("rpc", { unservedTransactions });
  world.deploy();
  await time.run(MINUTE);
  const [before, withheld, after] = [pay(world, wallet), pay(world, wallet), pay(world, wallet)];
  await time.until(() => withheld.hash, MINUTE, 1);
  unservedTransactions.add(withheld.hash);

  const { median, max } = await delaysOver(world, 5 * MINUTE);
  expect(median).toBeLessThan(1000);
  expect(Math.max(max, before.delayMs, after.delayMs)).toBeLessThan(MINUTE);
  expect(withheld.row).toBeUndefined();
  expect(unfinished(world, withheld.ledger)).toBeDefined();
  expect(world.tables.deadLetters.size).toBeLessThanOrEqual(1);
});

test.each(["from the start", "later"])(
  "a provider that drips its answers %s is left for the next",
  async (when) => {
    const { world, time } = setUp();
    const first = world.addProvider("horizon");
    world.addProvider("horizon");
    world.deploy();
    if (when === "later") await time.run(MINUTE);
    first.faults.dripMs = 58_000;
    expect((await delaysOver(world, MINUTE)).max).toBeLessThan(20_000);
    expect((await delaysOver(world, 10 * MINUTE)).max).toBeLessThan(3000);
    await expectTruth(world);
  },
);

test.each(["horizon", "rpc"])(
  "a pruned %s fallback of another chain, with a higher tip, ousts no one",
  async (kind) => {
    const { world, time, chain } = setUp();
    const other = new Chain({ seed: 2, firstLedger: 5000, startedAt: new Date(time.now) });
    world.network.traffic = () => {
      other.close([], new Date(time.now));
      return [];
    };
    const healthy = world.addProvider("horizon");
    world.deploy();
    await time.run(MINUTE);
    world.addProvider(kind, {}, other);
    world.deploy();
    expect((await delaysOver(world, 5 * MINUTE)).max).toBeLessThan(15_000);
    expect(world.queries.newestCheckpoint().sequence).toBeLessThanOrEqual(chain.latestLedger);

    world.deploy({ providers: [healthy] });
    expect((await delaysOver(world, MINUTE)).max).toBeLessThan(15_000);
    await expectTruth(world);
  },
);

test.each([0, 1])(
  "a dispute ends with a gap when party %i is removed and the other has pruned it",
  async (index) => {
    const { world, wallet, time, chain } = setUp();
    const providers = [world.addProvider("horizon"), world.addProvider("horizon")];
    world.deploy();
    await delaysOver(world, MINUTE);
    const [wrong] = providers.splice(index, 1);
    wrong.follow(world.network.branch().chain);
    expect(await time.until(() => world.trust.state === "disputed", MINUTE)).toBe(true);
    await time.run(MINUTE);
    const missed = pay(world, wallet);
    await time.run(MINUTE);

    providers[0].faults.elderLedger = chain.latestLedger - 2;
    world.deploy({ providers });
    expect(await time.until(() => world.trust.state === "trusted", MINUTE)).toBe(true);
    expect((await delaysOver(world, MINUTE)).max).toBeLessThan(MINUTE);
    const [gap] = world.tables.streams.get(wallet.streamId).gaps;
    expect(ledgerOf(gap.after)).toBeLessThan(missed.ledger);
    expect(ledgerOf(gap.through)).toBeGreaterThanOrEqual(missed.ledger);
  },
);

test.each(["horizon", "rpc"])(
  "the trailing check reads a record of %s again, at most three times",
  async (kind) => {
    const { world, time } = setUp();
    const rereads = new Map();
    world.addProvider(kind).observers.push((request, { body }, sender) => {
      const isFeed = request.url.pathname.endsWith("/payments") || request.body?.includes("getEvents");
      if (!isFeed || !sender.startsWith("verifier")) return;
      for (const [, id] of String(body).matchAll(/"id":"(\d{10,}(?:-\d+)?)"/g))
        rereads.set(id, (rereads.get(id) ?? 0) + 1);
    });
    world.deploy({ layout: processForEach(1) });
    await delaysOver(world, 15 * MINUTE);
    await time.run(75 * MINUTE);
    expect(rereads.size).toBeGreaterThanOrEqual(world.tables.deposits.size);
    expect(Math.max(...rereads.values())).toBeLessThanOrEqual(3);
  },
);

test.each([
  [2500, "horizon"],
  [2500, "rpc"],
  [1000, "horizon"],
  [1000, "rpc"],
])("deposits flow with a ledger every %i ms from %s", async (intervalMs, kind) => {
  const { world } = setUp({ intervalMs });
  world.addProvider(kind);
  world.deploy();
  const { median, max } = await delaysOver(world, 3 * MINUTE);
  expect(median).toBeLessThan(500);
  expect(max).toBeLessThan(6000);
  await expectTruth(world);
});

test.each([2500, 1000])("a default Horizon keeps up with a ledger every %i ms", async (intervalMs) => {
  const { world } = setUp({ intervalMs });
  const counts = countRefusals(world.addProvider("horizon", { rateLimit: DEFAULT_HORIZON }));
  world.deploy();
  await delaysOver(world, 3 * MINUTE);
  expect((await delaysOver(world, 5 * MINUTE)).median).toBeLessThan(6000);
  expect(counts.refused).toBe(0);
  await expectTruth(world);
});

test.each([
  ["horizon", 20_000],
  ["horizon", 8 * MINUTE],
  ["rpc", 20_000],
  ["rpc", 8 * MINUTE],
])("the trailing check records a payment that %s left out for %i ms", async (kind, omittedMs) => {
  const { world, wallet, time } = setUp();
  const provider = world.addProvider(kind);
  world.deploy();
  await time.run(MINUTE);
  const omitted = pay(world, wallet);
  provider.faults.omit = new Set([toid(omitted.ledger, 1, 1)]);
  world.network.contested.add(omitted.ledger);
  await delaysOver(world, omittedMs);
  expect(omitted.row).toBeUndefined();
  provider.heal();
  await delaysOver(world, omittedMs > MINUTE ? 3 * MINUTE : MINUTE);
  await expectTruth(world);
});
