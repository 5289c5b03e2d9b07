// Each test states the right result, and fails while the fault is open.
import { expect } from "vitest";
import { backUp } from "../admin/backup.ts";
import { startShop } from "../admin/support.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, WITHOUT_VERIFIER } from "../support/world.ts";

const reasonsOf = async (world, wallet) =>
  (await world.deposits(wallet)).map(({ quarantine_reason }) => quarantine_reason);

const mangle = (world, hash, damage) => {
  world.provider.faults.mangle = (record) => ({ ...record, ...(record.transaction_hash === hash && damage) });
};

async function dismissLetter(world) {
  const [{ id }] = await world.api.all("/v1/dead-letters");
  await world.api.must("POST", `/v1/dead-letters/${id}/dismiss`, { note: "credited by hand" });
}

concurrently("a dead letter whose dismissal a restore lost is not credited unaided", async () => {
  const { world, wallet, pay } = await startShop();
  mangle(world, pay().hash, { amount: "?" });
  await world.caughtUp(wallet);
  const restore = await backUp(world);
  await dismissLetter(world);
  await world.stop();
  await restore();
  await world.cli("restored");
  world.provider.heal();
  await world.start(["api"]);
  await world.cli("replay", wallet);
  expect(await reasonsOf(world, wallet)).toEqual(["possibly_settled"]);
});

concurrently("a gap whose acceptance a restore lost is not credited unaided", async () => {
  const { world, wallet, pay } = await startShop();
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: true });
  await world.stop();
  await world.start(WITHOUT_VERIFIER);
  pay();
  world.provider.faults.elderLedger = pay().ledger;
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: false });
  await world.caughtUp(wallet);
  const restore = await backUp(world);
  await world.api.must("POST", "/v1/gaps/accept", { address: wallet, note: "credited by hand" });
  await world.stop();
  await restore();
  await world.cli("restored");
  world.provider.heal();
  await world.start(WITHOUT_VERIFIER);
  await eventually(() => reasonsOf(world, wallet), 20_000).toHaveLength(2);
  expect(await reasonsOf(world, wallet)).toEqual(["possibly_settled", null]);
});

concurrently(
  "a restore that loses a postponed cut-over does not credit the old system's deposits",
  async () => {
    const { world } = await startShop();
    const start = world.chain.latestLedger + 2;
    const wallet = await world.addWallet({ start_ledger: start });
    await world.addCustomer(wallet, "ann", { muxed_id: "7" });
    const restore = await backUp(world);
    await world.api.must("PATCH", `/v1/wallets/${wallet}`, { start_ledger: start + 100 });
    while (world.chain.latestLedger < start + 1) world.pay(wallet, { muxedId: 7n });
    await world.stop();
    await restore();
    await world.cli("restored");
    await world.start(WITHOUT_VERIFIER);
    await world.caughtUp(wallet);
    expect(await reasonsOf(world, wallet)).not.toContain(null);
  },
);

concurrently("a cut-over that is brought forward can still be told to credit", async () => {
  const { world } = await startShop();
  const start = world.chain.latestLedger + 2;
  const wallet = await world.addWallet({ start_ledger: start + 100_000 });
  await world.addCustomer(wallet, "ann", { muxed_id: "7" });
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { start_ledger: start });
  while (world.chain.latestLedger < start) world.pay(wallet, { muxedId: 7n });
  await world.caughtUp(wallet);
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { start_ledger: start, credit_history: true });
  world.pay(wallet, { muxedId: 7n });
  await world.caughtUp(wallet);
  const { body } = await world.api.get("/health/indexer");
  expect((await reasonsOf(world, wallet)).at(-1), JSON.stringify(body.findings)).toBe(null);
});

for (const fault of ["unreadable", "left out"])
  concurrently(`an accepted gap still holds a payment that is ${fault} at first`, async () => {
    const { world, wallet, pay } = await startShop();
    await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: true });
    await world.stop();
    await world.start(WITHOUT_VERIFIER);
    const { hash } = pay();
    world.provider.faults.elderLedger = pay().ledger;
    await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: false });
    await world.caughtUp(wallet);
    await world.api.must("POST", "/v1/gaps/accept", { address: wallet, note: "credited by hand" });
    world.provider.heal();
    if (fault === "unreadable") mangle(world, hash, { amount: "?" });
    else {
      const page = await (await fetch(`${world.provider.url}/accounts/${wallet}/payments`)).json();
      world.provider.faults.omit = new Set([BigInt(page._embedded.records[0].paging_token)]);
    }
    await world.cli("replay", wallet);
    world.provider.heal();
    await world.cli("replay", wallet);
    expect(await reasonsOf(world, wallet)).toEqual(["possibly_settled", null]);
  });

concurrently("a restore that was declared before migration 0003 holds new matches too", async () => {
  const { world, wallet } = await startShop();
  await world.stop();
  world.pay(wallet, { muxedId: 8n });
  // All that `landfall restored` stored at 56ae03a.
  await world.sql("update installation set restored_through_time = now(), restored_through_ledger = $1", [
    world.chain.latestLedger,
  ]);
  await world.start(["api"]);
  await world.addCustomer(wallet, "bo", { muxed_id: "8" });
  await world.start(["poller", "attributor", "store-writer"]);
  await world.caughtUp(wallet);
  expect(await reasonsOf(world, wallet)).toEqual(["possibly_settled"]);
});

concurrently("a failover of Postgres and Redis together does not revive a revoked token", async () => {
  const { world } = await startShop();
  const { token } = await world.api.must("POST", "/v1/tokens", { name: "leaver", role: "admin" });
  const [key] = await world.redis.keys("*:writes");
  const replica = await world.redis.dumpBuffer(key);
  const restore = await backUp(world);
  await world.api.must("DELETE", "/v1/tokens/leaver");
  await world.stop();
  await restore();
  await world.redis.restore(key, 0, replica, "REPLACE");
  await world.sql("update write_counter set timeline = 'an earlier one'");
  await world.start(["api"]);
  await eventually(() => world.sql("select from restores")).toHaveLength(1);
  expect((await world.api.get("/v1/wallets", { authorization: `Bearer ${token}` })).status).toBe(401);
});
