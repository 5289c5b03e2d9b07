// Deposits that match a customer, and that someone else may have credited or refunded already.
import { expect, test } from "vitest";
import { backUp } from "../admin/backup.ts";
import { startShop } from "../admin/support.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, WITHOUT_VERIFIER } from "../support/world.ts";

const reasonsOf = async (world, wallet) =>
  (await world.deposits(wallet)).map(({ quarantine_reason }) => quarantine_reason);

test("history added by an earlier start is quarantined, unless the request says to credit it", async () => {
  const { world } = await startShop();
  const wallet = world.chain.random.account();
  const ledgers = [1, 2, 3].map(() => world.pay(wallet, { muxedId: 7n }).ledger);
  await world.addWallet({ account: wallet, start_ledger: ledgers[2], paused: true });
  await world.addCustomer(wallet, "ann", { muxed_id: "7" });
  const change = (...flags) => world.cli("wallets", "change", wallet, ...flags);
  await change("--no-paused");
  await eventually(() => reasonsOf(world, wallet)).toEqual([null]);

  await change("--start-ledger", String(ledgers[1]));
  await eventually(() => reasonsOf(world, wallet)).toEqual(["before_start", null]);
  await change("--start-ledger", "earliest", "--credit-history");
  await eventually(() => reasonsOf(world, wallet)).toEqual([null, "before_start", null]);

  const [, held] = await world.deposits(wallet);
  expect(held.customer_ref).toBe("ann");
  expect((await world.api.post(`/v1/deposits/${held.id}/assign`, { customer_ref: "ann" })).status).toBe(200);
});

test("the start moves later while nothing has been read, and not afterwards", async () => {
  const { world } = await startShop();
  const start = world.chain.latestLedger + 2;
  const wallet = await world.addWallet({ start_ledger: start });
  const move = (start_ledger) => world.api.patch(`/v1/wallets/${wallet}`, { start_ledger });
  expect((await move(start + 2)).body.start_ledger).toBe(start + 2);
  while (world.chain.latestLedger < start + 2) world.pay(wallet);
  await world.caughtUp(wallet);
  expect(await world.deposits(wallet)).toMatchObject([{ ledger: start + 2, quarantine_reason: "no_memo" }]);
  expect((await move(start + 5)).status).toBe(400);
});

test.for([
  ["an amount", { amount: "?" }],
  ["a position", { paging_token: "?", id: "?" }],
])("a dismissed dead letter without %s is not credited once the provider is fixed", async ([, damage]) => {
  const { world, wallet, pay } = await startShop();
  const { hash } = pay();
  mangle(world, hash, damage);
  pay();
  await world.caughtUp(wallet);
  await dismissLetter(world);

  world.provider.heal();
  expect((await world.cli("replay", wallet)).code).toBe(0);
  const [settled, neighbour] = await world.deposits(wallet);
  expect(settled).toMatchObject({ quarantine_reason: "possibly_settled", possibly_settled: true });
  expect(neighbour.quarantine_reason).toBe(null);
  expect((await world.api.post(`/v1/deposits/${settled.id}/assign`, { customer_ref: "ann" })).status).toBe(
    409,
  );
});

/** A payment that lies in a gap, and one after it. */
async function startGap() {
  const shop = await startShop();
  const { world, wallet, pay } = shop;
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: true });
  await world.stop();
  await world.start(WITHOUT_VERIFIER);
  const { hash } = pay();
  world.provider.faults.elderLedger = pay().ledger;
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: false });
  await world.caughtUp(wallet);
  const accept = () =>
    world.api.must("POST", "/v1/gaps/accept", { address: wallet, note: "credited by hand" });
  return { ...shop, hash, accept };
}

const mangle = (world, hash, damage) => {
  world.provider.faults.mangle = (record) => ({ ...record, ...(record.transaction_hash === hash && damage) });
};

async function dismissLetter(world) {
  const [{ id }] = await world.api.all("/v1/dead-letters");
  await world.api.must("POST", `/v1/dead-letters/${id}/dismiss`, { note: "credited by hand" });
}

concurrently(
  "a deposit in an accepted gap is not credited unaided, even if it is unreadable at first",
  async () => {
    const { world, wallet, hash, accept } = await startGap();
    await accept();
    world.provider.heal();
    mangle(world, hash, { amount: "?" });
    await world.cli("replay", wallet);
    world.provider.heal();
    await world.cli("reconcile", "--wallet", wallet, "--repair");
    expect(await reasonsOf(world, wallet)).toEqual(["possibly_settled", null]);
  },
);

concurrently("a gap whose acceptance a restore lost is not credited unaided", async () => {
  const { world, wallet, accept } = await startGap();
  const restore = await backUp(world);
  await accept();
  await world.stop();
  await restore();
  await world.cli("restored");
  world.provider.heal();
  await world.start(WITHOUT_VERIFIER);
  await eventually(() => reasonsOf(world, wallet)).toEqual(["possibly_settled", null]);
});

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

concurrently(
  "a restore that loses a postponed cut-over does not credit the old system's deposits",
  async () => {
    const { world } = await startShop();
    const start = world.chain.latestLedger + 2;
    const wallet = await world.addWallet({ start_ledger: start });
    await world.addCustomer(wallet, "ann", { muxed_id: "7" });
    await eventually(() => world.sql("select from installation where tip_ledger > 0")).toHaveLength(1);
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

concurrently("a cut-over that is brought forward credits what is paid from then on", async () => {
  const { world } = await startShop();
  const start = world.chain.latestLedger + 1;
  const wallet = await world.addWallet({ start_ledger: start + 100_000 });
  await world.addCustomer(wallet, "ann", { muxed_id: "7" });
  world.pay(wallet, { muxedId: 7n });
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { start_ledger: start });
  world.pay(wallet, { muxedId: 7n });
  await eventually(() => reasonsOf(world, wallet)).toEqual(["before_start", null]);
});
