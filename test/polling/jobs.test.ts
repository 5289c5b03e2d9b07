import { expect, test } from "vitest";
import { recordsIn } from "../../libs/platform/queues/jobs.ts";
import { eventually, startWorld } from "../support/world.ts";

const closeLedgerOf = (world, wallet, length) => {
  const operations = Array(length).fill(world.payment(wallet));
  world.chain.close([{ operations }]);
};

async function waitingJobs(world) {
  const jobs = await world.context.queues.byName.raw.getWaiting();
  return jobs.sort((a, b) => Number(BigInt(a.data.parts[0].after) - BigInt(b.data.parts[0].after)));
}

const waitingRecords = async (world) =>
  (await waitingJobs(world)).flatMap(({ data }) => recordsIn(data)).length;

test("a backlog goes in runs, the tip in one job a payment, and both survive a flush of Redis", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  closeLedgerOf(world, wallet, 100);
  await world.start(["poller"]);
  await eventually(() => waitingRecords(world)).toBe(100);
  closeLedgerOf(world, wallet, 2);
  await eventually(() => waitingRecords(world)).toBe(102);

  const [{ generation }] = await world.sql("select generation from streams");
  const toids = world.chain.arrivals(wallet).map(({ operationId }) => String(operationId));
  const jobs = await waitingJobs(world);
  expect(jobs.map(({ id }) => id)).toEqual(
    [`${toids[0]}-${toids[99]}`, toids[100], toids[101]].map((end) => `${wallet}-${generation}-${end}`),
  );
  expect(jobs[0].name).toMatch(/^100 payments \d+ to \d+ of G/);
  expect(jobs.slice(1).map(({ data }) => data.parts[0].after)).toEqual([toids[99], toids[100]]);

  await world.redis.flushdb();
  await world.start(["attributor", "store-writer"]);
  const { ledger } = world.pay(wallet);
  await eventually(() => world.deposits(wallet)).toHaveLength(1);
  expect(await world.cursorLedger(wallet)).toBeLessThan(ledger - 2);
  await world.caughtUp(wallet);
  expect(await world.deposits(wallet)).toHaveLength(103);
});

test("reading stops a bounded way ahead while the workers are away, and goes on when they return", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  for (let ledger = 0; ledger < 900; ledger++) closeLedgerOf(world, wallet, 20);
  let served = 0;
  // The newest record is listed again with each poll of the tip.
  const newest = String(world.chain.arrivals(wallet).at(-1).operationId);
  world.provider.faults.mangle = (record) => {
    if (record.paging_token !== newest) served++;
    return record;
  };
  // Each reader may finish the run that it has begun, so more of them would go further past the bound.
  await world.start(["poller"], { BACKFILL_CONCURRENCY: "1" });
  await eventually(() => served).toBeGreaterThan(0);
  // The tip is still watched, so these requests are a clock that runs at the poller's own pace.
  let [seen, asked] = [0, 0];
  await eventually(() => {
    if (served !== seen) [seen, asked] = [served, world.provider.requests];
    return world.provider.requests - asked;
  }).toBeGreaterThan(10);
  expect(await waitingRecords(world)).toBeLessThan(16_000);

  await world.start(["attributor", "store-writer"]);
  await world.caughtUp(wallet);
  expect(await world.sql("select count(*)::int from deposits")).toEqual([{ count: 18_000 }]);
});

test("contract calls that pay many times make jobs of a bounded size", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  const from = world.chain.random.account();
  const transfers = Array(75).fill({ type: "transfer", from, to: wallet, asset: "native", amount: 1n });
  world.chain.close(
    Array.from({ length: 52 }, () => ({ operations: [{ type: "invoke", from, transfers }] })),
  );
  await world.start(["poller", "attributor"]);
  const { attributed } = world.context.queues.byName;
  await eventually(() => attributed.getWaitingCount()).toBe(4);
  for (const { data } of await attributed.getWaiting()) {
    expect(data.parts[0].deposits.length).toBeLessThan(1100);
    expect(JSON.stringify(data).length / data.parts[0].deposits.length).toBeLessThan(2000);
  }
});

test("redelivering the dead letter of a record without a position records its deposit", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  const [broken] = [world.pay(wallet), world.pay(wallet)];
  world.provider.faults.mangle = (record) =>
    record.transaction_hash === broken.hash ? { ...record, paging_token: "?", id: "?" } : record;
  await world.start(["poller", "attributor", "store-writer"]);
  await world.caughtUp(wallet);
  expect(await world.api.all("/v1/dead-letters")).toHaveLength(1);

  world.provider.heal();
  await world.api.must("POST", "/v1/redeliveries", { failed: true });
  await eventually(() => world.deposits(wallet)).toHaveLength(2);
  await eventually(() => world.api.all("/v1/dead-letters")).toEqual([]);
});
