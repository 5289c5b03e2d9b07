import { expect, test } from "vitest";
import { startBooks } from "../history/support.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import {
  addWallets,
  depositCount,
  expectTruth,
  gapsOf,
  letPoll,
  providerFindings,
  rpcAlone,
  startFront,
  WORKERS,
} from "./support.ts";

function closeIdle({ chain }, count) {
  for (let closed = 0; closed < count; closed++) chain.close();
}

/** Pays in two ledgers that the provider has no classic events for, and returns them as a gap. */
function payUnseen(world, wallet) {
  const from = world.chain.latestLedger + 1;
  const { faults } = world.provider;
  faults.noClassicEvents = [...(faults.noClassicEvents ?? []), { from, to: from + 1 }];
  return { from_ledger: world.pay(wallet).ledger, to_ledger: world.pay(wallet).ledger };
}

for (const walletCount of [1, 3]) {
  concurrently(
    `${walletCount} watched: ledgers without classic events are gaps, and idle ones not`,
    async () => {
      const world = await startWorld({ services: ["api"] });
      const wallets = await addWallets(world, walletCount);
      const [wallet] = wallets;
      const gaps = [];
      for (const idle of [3, 300]) {
        gaps.push(payUnseen(world, wallet));
        closeIdle(world, idle);
        world.pay(wallet);
        closeIdle(world, idle);
      }
      const workers = await world.start(WORKERS, rpcAlone(world));
      await world.caughtUp(...wallets);
      expect(await gapsOf(world, wallet)).toEqual(gaps);

      gaps.push(payUnseen(world, wallet));
      world.pay(wallet);
      await world.caughtUp(...wallets);
      for (const each of wallets) expect(await gapsOf(world, each)).toEqual(gaps);
      expect(await depositCount(world)).toBe(3);

      await workers.stop();
      await world.start(WORKERS);
      await expectTruth(world, ...wallets);
    },
  );
}

concurrently(
  "a second RPC provider supplies the ledgers that the first has no classic events for",
  async () => {
    const world = await startWorld({ services: ["api"], providers: 2, rpc: true });
    const wallet = await world.addWallet();
    payUnseen(world, wallet);
    world.pay(wallet);
    await world.start(WORKERS, { STELLAR_HORIZON_URL: "" });
    await expectTruth(world, wallet);
  },
);

test("on a busy network, where history is sampled, minutes without events are found", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  const from = world.chain.random.account();
  const traffic = () => ({ operations: [{ type: "invoke", from }] });
  for (let ledger = 0; ledger < 135; ledger++) world.chain.close(Array.from({ length: 55 }, traffic));
  world.provider.faults.noClassicEvents = [{ from: 1030, to: 1090 }];
  await world.start(WORKERS, rpcAlone(world));
  await world.caughtUp(wallet);
  expect(await gapsOf(world, wallet)).toEqual([{ from_ledger: 1030, to_ledger: 1090 }]);
});

concurrently("reconcile calls such ledgers unchecked, and their deposits not extra", async () => {
  const world = await startWorld();
  const wallet = await world.addWallet();
  const unseen = payUnseen(world, wallet);
  world.pay(wallet);
  await world.caughtUp(wallet);
  const run = await world.cli("reconcile", "--wallet", wallet, "--provider", world.provider.rpcUrl, "--json");
  expect(JSON.parse(run.stdout)).toMatchObject({ agrees: false, differences: [], unchecked: [unseen] });
});

concurrently("at the tip, looking for classic events takes no request of its own", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  world.pay(wallet);
  const asked = [];
  const front = await startFront((_, posted) => {
    asked.push(JSON.parse(posted));
    return world.provider.url;
  });
  await world.start(WORKERS, rpcAlone({ provider: { rpcUrl: `${front}/rpc` } }));
  await world.caughtUp(wallet);
  asked.length = 0;
  for (const isIdle of [false, true, true, false]) {
    if (isIdle) world.chain.close();
    else world.pay(world.chain.random.account());
    await world.caughtUp(wallet);
  }
  const reads = asked.filter(({ method }) => method === "getEvents");
  expect(reads.length).toBeGreaterThanOrEqual(4);
  expect(new Set(reads.map(({ params }) => JSON.stringify(params.filters))).size).toBe(1);
});

for (const status of [404, 410]) {
  concurrently(`a proxy's ${status} is a fault, and what is pruned meanwhile is a gap`, async () => {
    const world = await startWorld({ services: ["api"] });
    const wallet = await world.addWallet();
    let isMisrouted = true;
    const front = await startFront((path) =>
      isMisrouted && path.includes("/payments") ? status : world.provider.url,
    );
    const { ledger } = world.pay(wallet);
    await world.start(WORKERS, { STELLAR_HORIZON_URL: front });
    await eventually(() => providerFindings(world)).toEqual([expect.stringContaining(`answered ${status}`)]);
    await letPoll(world, 1);
    expect(await world.cursorLedger(wallet)).toBeLessThan(ledger);

    world.provider.faults.elderLedger = world.pay(wallet).ledger;
    isMisrouted = false;
    await eventually(() => gapsOf(world, wallet)).toEqual([{ from_ledger: 1000, to_ledger: ledger }]);
  });
}

concurrently("the end of a gap is filled though its start still cannot be read", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  const { from_ledger } = payUnseen(world, wallet);
  world.pay(wallet);
  await world.start(WORKERS, rpcAlone(world));
  await world.caughtUp(wallet);
  world.provider.faults.noClassicEvents = [{ from: from_ledger, to: from_ledger }];
  await eventually(() => gapsOf(world, wallet)).toEqual([{ from_ledger, to_ledger: from_ledger }]);
  expect(await depositCount(world)).toBe(2);
});

concurrently("a proxy's 404 for a transaction reverses nothing", async () => {
  let lookUps = 0;
  const books = await startBooks({
    async prepare(world) {
      world.env.STELLAR_HORIZON_URL = await startFront((path) =>
        path.startsWith("/transactions/") && ++lookUps ? 404 : world.provider.url,
      );
    },
  });
  const { world, chain, wallet } = books;
  const shared = books.pay(1).ledger;
  await books.matchesChain();
  books.pay(2);
  await books.matchesChain();
  const [kept] = chain.rewind(shared);
  for (const transactions of [[], kept, []]) chain.close(transactions);
  world.provider.faults.omit = new Set([chain.arrivals(wallet)[1].operationId]);
  await eventually(() => lookUps).toBeGreaterThan(0);
  await eventually(() => JSON.stringify(world.logs)).toContain("answered 404");
  expect(await books.written("deposit.reversed")).toEqual([]);
});

concurrently("the trailing check runs for a wallet with a gap that RPC's retention still spans", async () => {
  const world = await startWorld({ services: ["api"], env: { POLL_INTERVAL_MS: "200" } });
  const wallet = await world.addWallet();
  for (let count = 0; count < 200; count++) world.pay(wallet);
  world.provider.faults.noClassicEvents = [{ from: 1030, to: 1090 }];
  await world.start([...WORKERS, "verifier"], rpcAlone(world));
  await world.caughtUp(wallet);
  expect(await gapsOf(world, wallet)).toHaveLength(1);
  await eventually(() => world.sql("select backlog_since from streams"), 15_000).toEqual([
    { backlog_since: null },
  ]);
});
