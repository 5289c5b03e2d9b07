import { expect, test } from "vitest";
import { eventually, startWorld } from "../support/world.ts";

test("a wallet is added, paused and resumed without a restart", async () => {
  const world = await startWorld();
  const wallet = await world.addWallet();
  const pause = async (paused) => (await world.api.patch(`/v1/wallets/${wallet}`, { paused })).body.state;
  world.pay(wallet);
  await world.caughtUp(wallet);

  expect(await pause(true)).toBe("paused");
  // A poller that reads this later wallet has also learnt of the pause.
  const witness = await world.addWallet();
  await world.caughtUp(witness);
  world.pay(wallet);
  for (const _ of [1, 2]) {
    world.pay(witness);
    await world.caughtUp(witness);
  }
  expect(await world.deposits(wallet)).toHaveLength(1);

  expect(await pause(false)).toBe("active");
  await world.caughtUp(wallet);
  expect(await world.deposits(wallet)).toHaveLength(2);
});

test("one of two pollers reads the wallets, and the other takes over when it stops", async () => {
  const world = await startWorld({ services: ["api", "attributor", "store-writer"], providers: 2 });
  const pollers = [];
  const readBy = world.providers.map(() => new Set());
  for (const [index, { url, faults }] of world.providers.entries()) {
    faults.mangle = (record) => {
      readBy[index].add(record.to);
      return record;
    };
    pollers.push(await world.start(["poller"], { STELLAR_HORIZON_URL: url }));
  }
  await eventually(() => world.sql("select from heartbeats where service = 'poller'")).toHaveLength(2);
  const wallets = [await world.addWallet(), await world.addWallet()];
  for (const wallet of wallets) world.pay(wallet);
  await world.caughtUp(...wallets);
  expect(readBy.map(({ size }) => size).sort()).toEqual([0, 2]);

  await pollers[readBy.findIndex(({ size }) => size > 0)].stop();
  for (const wallet of wallets) world.pay(wallet);
  await world.caughtUp(...wallets);
  expect(await world.deposits()).toHaveLength(4);
});

test('start_ledger is inclusive, "earliest" is what a provider has, and the default credits nothing old', async () => {
  const world = await startWorld();
  const starts = [1003, "earliest", "now", undefined];
  const wallets = starts.map(() => world.chain.random.account());
  const payAll = () => world.chain.close([{ operations: wallets.map((wallet) => world.payment(wallet)) }]);
  while (world.chain.latestLedger < 1003) payAll();
  world.provider.faults.elderLedger = 1002;
  for (const [index, account] of wallets.entries())
    await world.addWallet({ account, start_ledger: starts[index] });
  payAll();
  await world.caughtUp(...wallets);
  const ledgersOf = async (wallet) => (await world.deposits(wallet)).map(({ ledger }) => ledger);
  expect(await Promise.all(wallets.map(ledgersOf))).toEqual([
    [1003, 1004],
    [1002, 1003, 1004],
    [1004],
    [1004],
  ]);
  expect((await world.api.all("/v1/wallets")).flatMap(({ gaps }) => gaps)).toEqual([]);
});

test('"now" is refused unless a provider is current', async () => {
  const world = await startWorld({ services: ["api"] });
  const add = async () =>
    (await world.api.post("/v1/wallets", { account: world.chain.random.account() })).status;
  world.chain.close([], new Date(Date.now() - 600_000));
  expect(await add()).toBe(503);
  world.chain.close();
  world.provider.faults.errorRate = 1;
  expect(await add()).toBe(503);
  expect(await world.api.all("/v1/wallets")).toEqual([]);
});
