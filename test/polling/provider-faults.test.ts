import { expect, test } from "vitest";
import { MAX_RESPONSE_BYTES } from "../../libs/pipeline/fetch/client/transport.ts";
import { recorded, truthOf } from "../support/truth.ts";
import { eventually, startWorld } from "../support/world.ts";

const WORKERS = ["poller", "attributor", "store-writer"];

/** A watched wallet that nothing reads yet. */
async function startUnread(options) {
  const world = await startWorld({ services: ["api"], ...options });
  return { world, wallet: await world.addWallet(), faults: world.provider.faults };
}

const warnings = (world) => world.logs.filter(({ level }) => level !== "info").map(({ msg }) => msg);
const gapsOf = async (world, wallet) => (await world.api.get(`/v1/wallets/${wallet}`)).body.gaps;

async function expectTruth(world, wallet) {
  await eventually(() => recorded(world, wallet)).toEqual(await truthOf(world, wallet));
  expect(await gapsOf(world, wallet)).toEqual([]);
}

test("an unfunded account's 404 is no fault, and its creation is a deposit", async () => {
  const { world, wallet } = await startUnread();
  await world.start(WORKERS);
  await world.caughtUp(wallet);
  world.chain.close([{ operations: [world.payment(wallet, { type: "create_account" })] }]);
  await expectTruth(world, wallet);
  expect(warnings(world)).toEqual([]);
});

test("the request after the last that the limit allows waits its turn", async () => {
  const { world, faults } = await startUnread();
  const { client: provider } = world.context.pool.providers[0].source;
  faults.rateLimit = { perHour: 3600, burst: 1 };
  for (let request = 0; request < 3; request++)
    expect(await provider.get("/")).toHaveProperty("network_passphrase");
});

test("nothing is sent for a while after a 429", async () => {
  const { world, wallet, faults } = await startUnread();
  const { client: provider } = world.context.pool.providers[0].source;
  faults.rateLimit = { perHour: 60, burst: 1 };
  for (let request = 0; request < 2; request++) await fetch(world.provider.url);
  await expect(provider.get("/")).rejects.toThrow("answered 429");
  expect(provider.budget.limitedUntil - Date.now()).toBeGreaterThan(55_000);
  const asked = world.provider.requests;
  await expect(provider.get(`/accounts/${wallet}/payments`)).rejects.toThrow("has no requests left");
  expect(world.provider.requests).toBe(asked);
});

test("a failing provider is asked less often, and nothing is lost", async () => {
  const { world, wallet, faults } = await startUnread();
  world.pay(wallet);
  faults.errorRate = 1;
  const asked = world.provider.requests;
  await world.start(WORKERS);
  await eventually(() => warnings(world).length).toBeGreaterThanOrEqual(3);
  expect(world.provider.requests - asked).toBeLessThan(6);
  world.provider.heal();
  await expectTruth(world, wallet);
});

test("a provider on another network is passed over for the next", async () => {
  const { world, wallet, faults } = await startUnread({ providers: 2 });
  faults.passphrase = "Another network";
  faults.mangle = (record) => ({ ...record, amount: "9.0000000" });
  world.pay(wallet);
  await world.start(WORKERS);
  await expectTruth(world, wallet);
  expect(warnings(world)[0]).toContain("another network");
});

test("a page over the size limit is read in smaller pages", async () => {
  const { world, wallet, faults } = await startUnread();
  for (let payment = 0; payment < 50; payment++) world.pay(wallet);
  const envelope_xdr = "A".repeat(Math.ceil(MAX_RESPONSE_BYTES / 45));
  let served = 0;
  faults.mangle = (record) => {
    served++;
    return { ...record, transaction: { ...record.transaction, envelope_xdr } };
  };
  await world.start(WORKERS);
  await expectTruth(world, wallet);
  expect(served).toBeGreaterThanOrEqual(100);
});

test("backends at different heights and repeated pages lose and double nothing", async () => {
  const { world, wallet, faults } = await startUnread();
  Object.assign(faults, { laggingBackend: { rate: 0.6, ledgers: 4 }, repeatRate: 0.2 });
  await world.start(WORKERS);
  for (let ledger = 0; ledger < 20; ledger++) {
    const asked = world.provider.requests;
    world.pay(wallet);
    await eventually(() => world.provider.requests).toBeGreaterThan(asked + 1);
  }
  await expectTruth(world, wallet);
});

test("pruned history is a visible gap, and what follows it is recorded", async () => {
  const { world, wallet, faults } = await startUnread();
  const [, , kept] = [1, 2, 3].map(() => world.pay(wallet));
  faults.elderLedger = kept.ledger;
  await world.start([...WORKERS, "webhook-dispatch", "verifier"]);
  await world.caughtUp(wallet);
  expect(await gapsOf(world, wallet)).toEqual([{ from_ledger: 1000, to_ledger: kept.ledger - 1 }]);
  expect(await world.deposits(wallet)).toMatchObject([{ tx_hash: kept.hash }]);
  expect(await world.api.get("/health/indexer")).toMatchObject({
    status: 503,
    body: { findings: [{ kind: "gap", subject: wallet }] },
  });
});

test("ledgers that were seen to be quiet are no gap once they are pruned", async () => {
  const { world, wallet, faults } = await startUnread();
  await world.start(WORKERS);
  world.pay(wallet);
  world.chain.close();
  world.chain.close();
  await world.caughtUp(wallet);
  faults.elderLedger = world.pay(wallet).ledger;
  await expectTruth(world, wallet);
});

test("history that the first provider has pruned is read from one that holds it", async () => {
  const { world, wallet, faults } = await startUnread({ providers: 2 });
  world.pay(wallet);
  faults.elderLedger = world.pay(wallet).ledger;
  await world.start(WORKERS);
  await expectTruth(world, wallet);
});

test("history pruned since the provider was last asked is also read from one that holds it", async () => {
  const { world, wallet, faults } = await startUnread({ providers: 2 });
  // The poller asks for the provider's range once, and not again during the test.
  await world.start(WORKERS, { POLL_INTERVAL_MS: "600000" });
  await world.caughtUp(wallet);
  const late = await world.addWallet({ paused: true });
  world.pay(late);
  faults.elderLedger = world.pay(late).ledger;
  await world.api.patch(`/v1/wallets/${late}`, { paused: false });
  await eventually(() => world.deposits(late)).not.toHaveLength(0);
  expect(await gapsOf(world, late)).toEqual([]);
  await expectTruth(world, late);
});

test("a shutdown neither waits for a request under way nor blames the provider for it", async () => {
  const { world, faults } = await startUnread();
  faults.stallRate = 1;
  const asked = world.provider.requests;
  const workers = await world.start(WORKERS);
  await eventually(() => world.provider.requests).toBeGreaterThan(asked);
  const stoppedAt = Date.now();
  await workers.stop();
  expect(Date.now() - stoppedAt).toBeLessThan(4000);
  expect(warnings(world)).toEqual([]);
});
