// Each test states the right behaviour, and fails on the commit that was reviewed.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ledgerEnd, ledgerOf } from "../../libs/domain/stellar/toid.ts";
import { plan } from "../../libs/pipeline/poll/plan.ts";
import { initialPlan } from "../../libs/pipeline/poll/plan-state.ts";
import { addWallets, depositCount, gapsOf, keepClosing, rpcAlone, WORKERS } from "../sources/support.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";

concurrently("contracts go on after a downtime longer than RPC's retention, beside a Horizon", async () => {
  const world = await startWorld({ services: ["api"], rpc: true, providers: 2 });
  const [horizon, rpc] = world.providers;
  const env = {
    STELLAR_HORIZON_URL: horizon.url,
    STELLAR_SOROBAN_RPC_URL: rpc.rpcUrl,
    POLL_INTERVAL_MS: "200",
  };
  const contract = await world.addContract();
  world.chain.close();
  const first = await world.start([...WORKERS, "verifier"], env);
  await world.caughtUp(contract);
  await first.stop();
  for (let count = 0; count < 60; count++) world.chain.close();
  rpc.faults.elderLedger = world.chain.latestLedger - 20;
  const tip = world.chain.latestLedger;
  keepClosing(() => world.chain.close(), 1000);
  await world.start([...WORKERS, "verifier"], env);
  await sleep(12_000);
  // Ledgers that RPC holds, and that closed while Landfall was running.
  const wanted = world.chain.latestLedger;
  try {
    await eventually(() => world.cursorLedger(contract), 35_000).toBeGreaterThanOrEqual(wanted);
  } finally {
    console.log(
      "unlinked",
      tip,
      await world.cursorLedger(contract),
      (await world.api.get("/health/indexer")).body.findings,
    );
  }
});

/** Three wallets, of which the first issues an asset that strangers pay each other in. */
async function startIssuer() {
  const world = await startWorld({ services: ["api"], env: { POLL_INTERVAL_MS: "200" } });
  const [issuer] = await addWallets(world, 3);
  const trade = () => world.pay(world.chain.random.account(), { asset: `USD:${issuer}` });
  return { world, issuer, trade };
}

concurrently("a lost job whose record only names the wallet as issuer is repaired", async () => {
  const { world, issuer, trade } = await startIssuer();
  await world.start(["poller"]);
  trade();
  world.pay(world.chain.random.account());
  const { raw } = await world.context.queues.open();
  await eventually(() => raw.getWaitingCount()).toBe(1);
  for (let count = 0; count < 15; count++) world.pay(world.chain.random.account());
  await sleep(1000);
  await raw.drain();
  await world.start(["attributor", "store-writer"]);
  for (let count = 0; count < 200; count++) world.pay(world.chain.random.account());
  try {
    await eventually(() => world.cursorLedger(issuer), 45_000).toBe(world.chain.latestLedger);
  } finally {
    console.log(
      "issuer",
      await world.sql("select covered::text, gaps::text, quiet::text from streams where address = $1", [
        issuer,
      ]),
    );
  }
});

concurrently("a lost job after a record that only names the wallet as issuer makes no gap", async () => {
  const { world, issuer, trade } = await startIssuer();
  trade();
  for (let count = 0; count < 3; count++) world.pay(world.chain.random.account());
  world.pay(issuer);
  world.pay(world.chain.random.account());
  await world.start(["poller"]);
  const { raw } = await world.context.queues.open();
  await eventually(() => raw.getWaitingCount()).toBe(2);
  for (let count = 0; count < 15; count++) world.pay(world.chain.random.account());
  await sleep(1000);
  for (const job of await raw.getWaiting())
    if (job.data.parts[0].records[0].arrivals.length > 0) await job.remove();
  await world.start(["attributor", "store-writer"]);
  await eventually(() => depositCount(world)).toBe(1);
  await eventually(() => gapsOf(world, issuer), 15_000).toEqual([]);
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

concurrently("a read whose result cannot be stored backs off", async () => {
  const world = await startWorld({ services: ["api"], env: { POLL_INTERVAL_MS: "5000" } });
  await world.addWallet();
  world.chain.close();
  await world.sql(`create function refuse() returns trigger language plpgsql as $$ begin raise 'disk full'; end $$;
    create trigger refuse before update on streams for each row execute function refuse()`);
  await world.start(["poller"]);
  await sleep(8000);
  const before = world.provider.requests;
  await sleep(10_000);
  expect(world.provider.requests - before).toBeLessThan(10);
});

test("after new-epoch, the wallets' lane does not stay at the old chain's tip", () => {
  const streams = Array.from({ length: 50 }, (_, id) => ({
    ...{ id, address: `G${id}`, kind: "wallet", generation: "new", start: ledgerEnd(1) },
    ...{ covered: [], gaps: [], quiet: [] },
  }));
  let [state, now] = [initialPlan(7000, 4), 1];
  const tell = (event) => {
    const planned = plan(state, event, now++);
    state = planned.state;
    return planned.reads;
  };
  tell({ type: "tip", ledger: 900_000 });
  // Halted: no streams. Then new-epoch brings them back before the watcher has seen the new chain.
  tell({ type: "streams", streams: [], askedAt: now });
  const [read] = tell({ type: "streams", streams, oldest: 1, askedAt: now });
  tell({ type: "tip", ledger: 500 });
  // What `readFrom` gives for a span past the ceiling.
  const none = { after: read.span.after, through: read.span.after };
  const outcome = { jobs: [], changes: [], complete: none, quiet: none, hasMore: false, isStuck: false };
  const next = tell({ type: "read", read, outcome }).find(({ lane }) => lane);
  expect(ledgerOf(next.span.after)).toBeLessThanOrEqual(500);
});
