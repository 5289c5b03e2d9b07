import { expect, test } from "vitest";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { eventually } from "../support/world.ts";
import { startMarket } from "./support.ts";

async function healthAt(url) {
  const response = await fetch(`${url}/health/indexer`);
  const { findings } = await response.json();
  // Until the chain has its first payment, the RPC rightly gets a warning for showing no classic events.
  const ofStreams = findings.filter(({ kind }) => kind !== "provider");
  return [response.status, ...ofStreams.map(({ kind, subject }) => `${kind} ${subject}`).sort()];
}

/** One more API on the same database, which judges by other thresholds. */
const judgeWith = async (world, env) => (await world.start(["api"], env)).url;

test("a missing or silent service and a lag past ten ledgers each make health 503", async () => {
  const services = SERVICE_NAMES.filter((name) => name !== "store-writer");
  const { world, chain, contract, trade, watch } = await startMarket({ services });
  const wallet = await world.addWallet({ start_ledger: 1001 });
  await watch({ start_ledger: 1001 });
  const health = () => healthAt(world.url);
  await eventually(health).toEqual([503, "service_down store-writer"]);
  await world.sql(
    "insert into heartbeats (service, instance, seen_at) values ('store-writer', 'hung', now() - interval '301 seconds')",
  );
  expect(await health()).toEqual([503, "service_down store-writer"]);
  expect(await healthAt(await judgeWith(world, { INDEXER_HEARTBEAT_STALE_THRESHOLD_MS: "600000" }))).toEqual([
    200,
  ]);
  await world.sql("update heartbeats set seen_at = now()");

  const lag = async () => (await world.api.get("/health/indexer")).body.max_lag_ledgers;
  // Quiet ledgers would count for the wallet, so its payment comes first.
  world.pay(wallet);
  while (chain.latestLedger < 1010) trade(1);
  await eventually(async () => (await world.api.get("/health/indexer")).body.tip_ledger).toBe(1010);
  expect([await lag(), await health()]).toEqual([10, [200]]);
  trade(1);
  await eventually(health).toEqual([503, `lagging ${contract}`, `lagging ${wallet}`]);
  expect(await healthAt(await judgeWith(world, { INDEXER_LEDGER_GAP_WARNING: "0" }))).toEqual([200]);

  await world.start(["store-writer"]);
  await eventually(lag).toBe(0);
  expect(await health()).toEqual([200]);
});

test("a cursor that stands for five minutes is stale, but an idle wallet or contract is not", async () => {
  const { world, chain, contract, watch } = await startMarket();
  const wallet = await world.addWallet();
  await watch();
  // Until it has shown a fee, RPC is refused for deposits, and health says so.
  world.pay(chain.random.account());
  await world.caughtUp(wallet, contract);
  await eventually(() => healthAt(world.url)).toEqual([200]);
  const age = (seconds) =>
    world.sql("update streams set advanced_at = now() - $1 * interval '1 second'", [seconds]);
  await age(280);
  expect(await healthAt(world.url)).toEqual([200]);
  await age(301);
  expect(await healthAt(world.url)).toEqual([503, `stale_cursor ${contract}`, `stale_cursor ${wallet}`]);
  for (const threshold of ["0", "600000"])
    expect(
      await healthAt(await judgeWith(world, { INDEXER_CURSOR_STALE_AGE_WARNING_MS: threshold })),
    ).toEqual([200]);

  chain.close();
  await world.caughtUp(wallet, contract);
  expect(await healthAt(world.url)).toEqual([200]);
});

test("each event is logged at debug level and each job at info, with the time taken", async () => {
  const { world, trade, watch, caughtUp, all } = await startMarket({ env: { LOG_LEVEL: "debug" } });
  trade(60);
  await watch();
  await caughtUp();
  const ids = (await all("/events")).map(({ id }) => id).reverse();
  const lines = (text) => world.logs.filter(({ msg, recorded }) => msg === text && recorded !== 0);
  const elapsedMs = expect.any(Number);
  await eventually(() => lines("committed")).toMatchObject([
    { level: "info", recorded: ids.length, elapsedMs },
  ]);
  expect(lines("recorded")).toMatchObject(ids.map((id) => ({ level: "debug", id, elapsedMs })));
});
