import { expect } from "vitest";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { concurrently } from "../support/concurrently.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually, startWorld } from "../support/world.ts";
import { scrape } from "./metrics-text.ts";

concurrently("each service measures its own work, under labels that name no user's data", async () => {
  const env = {
    WEBHOOK_RETRY_SCHEDULE: "50ms",
    PROVIDER_REQUESTS_PER_HOUR: "3600",
    PROVIDER_BURST: "100000",
  };
  const world = await startWorld({ services: [], env });
  const urls = {};
  for (const name of SERVICE_NAMES) urls[name] = (await world.start([name])).url;
  const receiver = await startReceiver(world, { events: ["deposit.credited"] });
  receiver.answer = () => (receiver.requests.length === 1 ? 500 : 200);
  const wallet = await world.addWallet({ min_amounts: { native: "0.01" } });
  await world.addCustomer(wallet, "alice", { muxed_id: "7" });
  world.provider.faults.mangle = (record) =>
    record.amount === "0.0000013" ? { ...record, amount: "thirteen" } : record;
  for (const fields of [{ muxedId: 7n }, {}, {}, { amount: 1n }, { amount: 13n }]) world.pay(wallet, fields);
  await world.caughtUp(wallet);

  await eventually(() => scrape(urls["webhook-dispatch"])).toMatchObject({
    'webhook_attempts_total{outcome="accepted"}': 1,
    'webhook_attempts_total{outcome="refused"}': 1,
    'webhook_attempts_total{outcome="unanswered"}': 0,
    webhook_attempt_seconds_count: 2,
    webhook_latency_seconds_count: 1,
    // It includes the wait before the retry.
    'webhook_latency_seconds_bucket{le="0.025"}': 0,
  });
  await eventually(() => scrape(urls.api)).toMatchObject({
    'deposits{outcome="credited"}': 1,
    'deposits{outcome="quarantined"}': 2,
    'deposits{outcome="dust"}': 1,
    'deposits{outcome="reversed"}': 0,
    quarantine_size: 2,
    dead_letters: 1,
    tip_ledger: world.chain.latestLedger,
    'lag_ledgers{kind="wallet"}': 0,
    ...Object.fromEntries(SERVICE_NAMES.map((name) => [`service_instances{name="${name}"}`, 1])),
  });
  for (const [name, queue] of Object.entries({ attributor: "raw", "store-writer": "attributed" })) {
    const series = `job_duration_seconds_count{queue="${queue}",outcome="completed"}`;
    expect((await scrape(urls[name]))[series]).toBeGreaterThan(0);
  }

  const provider = `{provider="Horizon ${new URL(world.provider.url).host}"}`;
  const poller = await scrape(urls.poller);
  expect(poller[`provider_errors_total${provider}`]).toBe(0);
  expect(poller[`provider_requests_total${provider}`]).toBeGreaterThan(0);
  expect(poller[`provider_budget_remaining${provider}`]).toBeLessThan(100_000);
  expect(poller[`provider_budget_remaining${provider}`]).toBeGreaterThan(90_000);
  world.provider.faults.errorRate = 1;
  await eventually(
    async () => (await scrape(urls.poller))[`provider_errors_total${provider}`],
  ).toBeGreaterThan(0);

  for (const url of Object.values(urls)) {
    const text = await (await fetch(`${url}/metrics`)).text();
    expect(text).toMatch(/^process_cpu_seconds_total /m);
    for (const datum of [wallet, receiver.id, receiver.url, "alice"]) expect(text).not.toContain(datum);
  }
});

concurrently("lag, queue depth and the oldest job grow while no worker runs, and fall back", async () => {
  const world = await startWorld();
  const wallet = await world.addWallet();
  world.pay(wallet);
  await world.caughtUp(wallet);
  await world.stop();
  await world.start(["api", "poller", "verifier"]);
  for (let ledger = 0; ledger < 3; ledger++) world.pay(wallet);

  await eventually(
    async () => (await scrape(world.url))['queue_oldest_job_seconds{queue="raw"}'],
  ).toBeGreaterThan(0);
  await eventually(() => scrape(world.url)).toMatchObject({
    'lag_ledgers{kind="wallet"}': 3,
    'lag_seconds{kind="wallet"}': expect.toSatisfy((seconds) => seconds >= 15 && seconds < 120),
    'queue_depth{queue="raw",state="waiting"}': 3,
    'service_instances{name="attributor"}': 0,
  });

  await world.start(["attributor", "store-writer"]);
  await eventually(() => scrape(world.url)).toMatchObject({
    'lag_ledgers{kind="wallet"}': 0,
    'queue_depth{queue="raw",state="waiting"}': 0,
    'queue_oldest_job_seconds{queue="raw"}': 0,
  });
});

concurrently("history that no provider has is counted as a gap", async () => {
  const world = await startWorld();
  const wallet = await world.addWallet({ paused: true });
  world.pay(wallet);
  await world.stop();
  for (let ledger = 0; ledger < 5; ledger++) world.pay(wallet);
  world.provider.faults.elderLedger = world.chain.latestLedger - 1;
  await world.start();
  expect(await scrape(world.url)).toMatchObject({ 'gaps{kind="wallet"}': 0 });
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: false });
  await eventually(() => scrape(world.url)).toMatchObject({ 'gaps{kind="wallet"}': 1, degraded: 1 });
});

concurrently("without Redis the rest is still reported", async () => {
  const world = await startWorld({ services: [] });
  await world.provider.close();
  await world.start(["api"], { REDIS_URL: world.provider.url.replace("http", "redis") });
  expect(await scrape(world.url)).toMatchObject({
    'server_up{server="postgres"}': 1,
    'server_up{server="redis"}': 0,
    dead_letters: 0,
  });
});
