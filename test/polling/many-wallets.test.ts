import { expect } from "vitest";
import { recordsIn } from "../../libs/platform/queues/jobs.ts";
import {
  addWallets,
  closedGate,
  depositCount,
  expectTruth,
  letPoll,
  SOURCES,
  startFront,
  WORKERS,
} from "../sources/support.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";

const payAll = (world, wallets, strangers = 0) =>
  world.chain.close(
    [...wallets, ...Array(strangers).fill(world.chain.random.account())].map((to) => ({
      operations: [world.payment(to)],
    })),
  );

for (const [source, settingsOf] of Object.entries(SOURCES)) {
  concurrently(
    `${source}: sixty wallets cost fewer requests than one each, and only those paid get a job`,
    async () => {
      const world = await startWorld({ services: ["api"] });
      const wallets = await addWallets(world, 60);
      let reads = 0;
      const url = await startFront((path, posted) => {
        if (path.includes("/payments") || posted.includes("getEvents")) reads++;
        return world.provider.url;
      });
      payAll(world, [], 1);
      const settings = { STELLAR_HORIZON_URL: url, ...settingsOf({ provider: { rpcUrl: `${url}/rpc` } }) };
      await world.start(["poller"], { ...settings, POLL_INTERVAL_MS: "" });
      for (const wallet of wallets.slice(0, 3)) {
        payAll(world, [wallet], 20);
        await world.caughtUp(wallets.at(-1));
      }
      expect(reads).toBeLessThan(20);
      expect(await world.context.queues.byName.raw.getWaitingCount()).toBe(3);
      await world.start(WORKERS.slice(1));
      await world.caughtUp(...wallets);
      expect(await depositCount(world)).toBe(3);
    },
  );

  concurrently(
    `${source}: a backlog of many wallets travels in shared jobs, which can be redelivered`,
    async () => {
      const world = await startWorld({ services: ["api"] });
      const wallets = await addWallets(world, 30);
      for (let ledger = 0; ledger < 15; ledger++) payAll(world, [...wallets, ...wallets], 100);
      await world.start(["poller"], settingsOf(world));
      const { raw } = world.context.queues.byName;
      await eventually(
        async () => (await raw.getWaiting()).flatMap(({ data }) => recordsIn(data)).length,
        30_000,
      ).toBe(900);
      const jobs = await raw.getWaiting();
      expect(jobs.length).toBeLessThan(10);
      await world.start(WORKERS.slice(1));
      await expectTruth(world, ...wallets);
      const misfiled = "select id from deposits where strpos(raw, tx_hash) = 0";
      expect(await world.sql(misfiled)).toEqual([]);
      const [{ id, data }] = jobs;
      expect([id, data.parts.length]).toEqual([expect.stringMatching(/^wallets-/), 30]);
      expect(await world.api.must("POST", "/v1/redeliveries", { id })).toMatchObject({
        recorded: 0,
        problems: [],
      });
    },
  );

  concurrently(
    `${source}: the feed loses nothing to backends at different heights or repeated pages`,
    async () => {
      const world = await startWorld({ services: ["api"] });
      const wallets = await addWallets(world, 3);
      Object.assign(world.provider.faults, { laggingBackend: { rate: 0.4, ledgers: 3 }, repeatRate: 0.1 });
      await world.start(WORKERS, settingsOf(world));
      for (let ledger = 0; ledger < 12; ledger++) {
        // Every fourth ledger takes more than one of Horizon's pages, and has deposits at both ends.
        const strangers = Array(ledger % 4 === 0 ? 210 : 2).fill(world.chain.random.account());
        payAll(world, [wallets[0], ...strangers, wallets[1 + (ledger % 2)]]);
        await letPoll(world, 5);
      }
      await expectTruth(world, ...wallets);
    },
  );
}

concurrently("jobs of the feed that Redis loses are read again", async () => {
  const world = await startWorld({ services: ["api", "poller"] });
  const wallets = await addWallets(world, 4);
  payAll(world, wallets, 5);
  payAll(world, wallets.slice(2), 5);
  await eventually(() => world.context.queues.byName.raw.getWaitingCount()).toBe(6);
  await world.redis.flushdb();
  await world.start(WORKERS.slice(1));
  payAll(world, wallets.slice(0, 1), 5);
  await expectTruth(world, ...wallets);
  await world.caughtUp(...wallets);
});

concurrently("wallets join the feed from an old start, leave it and return without a loss", async () => {
  const world = await startWorld({ services: ["api", ...WORKERS] });
  const wallets = Array.from({ length: 4 }, () => world.chain.random.account());
  const pause = (wallet, paused) => world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused });
  const changes = [
    ...wallets.map((account) => () => world.addWallet({ account })),
    () => pause(wallets[3], true),
    // Two wallets are read one by one again.
    () => pause(wallets[2], true),
    () => pause(wallets[3], false),
    () => pause(wallets[2], false),
  ];
  for (const change of changes) {
    for (let ledger = 0; ledger < 4; ledger++) payAll(world, wallets, 2);
    await change();
    payAll(world, wallets, 2);
    await world.caughtUp(wallets[0]);
  }
  await expectTruth(world, ...wallets);
  await world.caughtUp(...wallets);
});

concurrently("a wallet that backfills holds up neither the others nor its own new deposits", async () => {
  const world = await startWorld({ services: ["api"] });
  const late = world.chain.random.account();
  for (let ledger = 0; ledger < 30; ledger++) payAll(world, [late]);
  const wallets = await addWallets(world, 3, { start_ledger: "now" });
  const gate = closedGate();
  let isAsked = false;
  const url = await startFront(async (path) => {
    if (path.includes(late)) {
      isAsked = true;
      await gate.opened;
    }
    return world.provider.url;
  });
  await world.start(WORKERS, { STELLAR_HORIZON_URL: url });
  world.chain.close();
  await world.caughtUp(...wallets);
  await world.addWallet({ account: late });
  await eventually(() => isAsked).toBe(true);
  payAll(world, [...wallets, late]);
  await eventually(() => depositCount(world)).toBe(4);
  gate.open();
  await expectTruth(world, late, ...wallets);
});

concurrently("lost jobs in ledgers that once looked quiet are read again at once", async () => {
  const world = await startWorld({ services: ["api", "poller"] });
  const wallets = await addWallets(world, 20);
  payAll(world, wallets, 5);
  await eventually(() => world.context.queues.byName.raw.getWaitingCount()).toBe(20);
  await eventually(() => world.sql("select from streams where isempty(covered)")).toEqual([]);
  // As an empty page from a lagging backend would have left them.
  await world.sql(
    "update streams set quiet = quiet + int8multirange(int8range(start, upper(covered), '()')) - covered",
  );
  await world.redis.flushdb();
  await world.start(WORKERS.slice(1));
  await eventually(() => depositCount(world), 25_000).toBe(20);
});

concurrently("a payment between strangers is no record of its asset's issuer", async () => {
  const world = await startWorld({ services: ["api"] });
  const [issuer] = await addWallets(world, 3);
  world.pay(world.chain.random.account(), { asset: `USD:${issuer}` });
  await world.start(["poller"]);
  await world.caughtUp(issuer);
  expect(await world.context.queues.byName.raw.getWaitingCount()).toBe(0);
});
