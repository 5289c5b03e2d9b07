import { expect, test } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { acceptedIds, owedTo, publish, startOutbox } from "../webhooks/support.ts";
import { backUp } from "./backup.ts";
import { boardJobs, startShop } from "./support.ts";

const feedIds = async (world) => (await world.api.all("/v1/events")).map(({ id }) => id).sort();
const feedEnd = async (world) => (await world.api.must("GET", "/v1/events")).next_cursor;

test("with an older dump under running services and Redis ahead, the same ids come back", async () => {
  const { world, wallet, pay, delivered } = await startShop();
  pay();
  await delivered();
  const olderCursor = await feedEnd(world);
  const restore = await backUp(world);
  pay();
  pay();
  world.pay(wallet);
  const sentSince = await delivered();
  const [deposits, events, newerCursor] = [
    await world.deposits(),
    await feedIds(world),
    await feedEnd(world),
  ];
  expect(await boardJobs(world, "raw", "completed")).not.toEqual([]);

  await restore();
  expect(await delivered()).toEqual(sentSince);
  // Whether the restore has been noticed by now is a matter of timing.
  const unmarked = (rows) => rows.map((row) => ({ ...row, possibly_settled: false }));
  expect(unmarked(await world.deposits())).toEqual(deposits);
  expect(await feedIds(world)).toEqual(events);
  // The event feed is as long as it was, and still the newer cursor does not pass for one of its own.
  expect((await world.api.get(`/v1/events?cursor=${newerCursor}`)).status).toBe(410);
  expect((await world.api.get(`/v1/events?cursor=${olderCursor}`)).body.data).toHaveLength(3);
});

test("an answer to a request from before a restore does not mark another event as delivered", async () => {
  const world = await startOutbox({ WEBHOOK_CONCURRENCY: "1", WEBHOOK_RETRY_SCHEDULE: "20ms" });
  const receiver = await startReceiver(world);
  const restore = await backUp(world);
  let answer = (_status) => {};
  receiver.answer = () =>
    new Promise((resolve) => {
      answer = resolve;
    });
  await publish(world, "evt_before");
  await eventually(() => receiver.requests).toHaveLength(1);

  await restore();
  await publish(world, "evt_after");
  receiver.answer = () => (receiver.requests.length === 2 ? 500 : 200);
  answer(200);
  await eventually(() => owedTo(world, receiver)).toBe(0);
  expect(acceptedIds(receiver)).toEqual(["evt_after", "evt_before"]);
});

test("after `landfall restored`, assigning what was quarantined until then takes a confirmation", async () => {
  const { world, wallet, pay, delivered } = await startShop();
  pay();
  world.pay(wallet);
  await delivered();
  const restore = await backUp(world);
  world.pay(wallet);
  await delivered();
  const [, inDump, afterDump] = await world.deposits();
  const assign = ({ id }, more = {}) =>
    world.api.post(`/v1/deposits/${id}/assign`, { customer_ref: "ann", ...more });
  for (const deposit of [inDump, afterDump]) await assign(deposit);
  const credits = await delivered();

  await world.stop();
  await restore();
  expect(await world.cli("restored")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(
      `up to ledger ${world.chain.latestLedger} are marked as possibly settled`,
    ),
  });
  await world.redis.flushdb();
  await world.start();
  world.pay(wallet);
  await delivered();

  const deposits = await world.deposits();
  expect(deposits.map(({ possibly_settled }) => possibly_settled)).toEqual([false, true, true, false]);
  for (const deposit of [inDump, afterDump]) {
    expect((await assign(deposit)).status).toBe(409);
    expect((await assign(deposit, { confirm_possibly_settled: true })).status).toBe(200);
  }
  expect(await delivered()).toEqual(credits);
  expect((await assign(deposits[3])).status).toBe(200);
  expect(await world.api.all("/v1/audit?subject=database")).toMatchObject([{ action: "database.restored" }]);
});

test("after `restored`, a deposit that matches only through something added since is held", async () => {
  const { world, wallet, pay, delivered } = await startShop();
  const usdc = `USDC:${world.chain.random.account()}`;
  const restore = await backUp(world);
  pay();
  world.pay(wallet, { muxedId: 8n });
  world.pay(wallet, { muxedId: 7n, asset: usdc });
  world.pay(wallet, { memo: { type: "text", value: Buffer.from("for ann") } });
  await delivered();
  await world.stop();
  await restore();
  await world.cli("restored");

  await world.start(["api"]);
  await world.addCustomer(wallet, "bo", { muxed_id: "8" });
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { assets: ["native", usdc] });
  await world.api.must(
    "POST",
    `/v1/wallets/${wallet}/addresses/import`,
    "customer_ref,memo_text\nann,for ann",
  );
  // Safe to run twice: what was added between the two is still new to the first.
  await world.cli("restored");
  await world.start(["poller", "attributor", "store-writer"]);
  world.pay(wallet, { muxedId: 8n, asset: usdc });
  await world.caughtUp(wallet);
  const held = { quarantine_reason: "possibly_settled", possibly_settled: true };
  const credited = { quarantine_reason: null };
  expect(await world.deposits()).toMatchObject([credited, held, held, held, credited]);
});

const addToken = async (world, name) => {
  const { token } = await world.api.must("POST", "/v1/tokens", { name, role: "support" });
  return async () => (await world.api.get("/v1/wallets", { authorization: `Bearer ${token}` })).status;
};

const findingKinds = async (world) =>
  (await world.api.get("/health/indexer")).body.findings.map(({ kind }) => kind);

test("`restored` suspends named tokens until an admin keeps or revokes them", async () => {
  const { world } = await startShop();
  const [kept, revoked] = [await addToken(world, "backend"), await addToken(world, "leaver")];
  await world.cli("restored");
  expect([await kept(), await revoked()]).toEqual([401, 401]);
  expect(await findingKinds(world)).toContain("tokens_suspended");

  expect((await world.cli("tokens", "keep", "backend")).code).toBe(0);
  await world.api.must("DELETE", "/v1/tokens/leaver");
  expect((await world.api.post("/v1/tokens/leaver/keep")).status).toBe(409);
  expect([await kept(), await revoked()]).toEqual([200, 401]);
  expect(await findingKinds(world)).not.toContain("tokens_suspended");
});

/** Each leaves one sign that the database went back. */
const SIGNS = {
  "a running process": async (world, restore) => {
    await restore();
    await world.redis.flushdb();
  },
  Redis: async (world, restore) => {
    await world.stop();
    await restore();
    await world.start(["api"]);
  },
  "a new timeline": async (world, restore) => {
    await world.stop();
    await restore();
    await world.redis.flushdb();
    await world.sql("update write_counter set timeline = 'an earlier one'");
    await world.start(["api"]);
  },
};

test.for(Object.keys(SIGNS))("a failover that loses an assignment is noticed by %s", async (sign) => {
  const { world, wallet, delivered } = await startShop();
  await world.addCustomer(wallet, "bo");
  const backend = await addToken(world, "backend");
  world.pay(wallet);
  await delivered();
  const [{ id }] = await world.deposits();
  const assign = (customer_ref) => world.api.post(`/v1/deposits/${id}/assign`, { customer_ref });
  const restore = await backUp(world);
  expect((await assign("ann")).status).toBe(200);

  await SIGNS[sign](world, restore);
  expect((await assign("bo")).body.detail).toContain("confirm_possibly_settled");
  expect(await findingKinds(world)).toContain("database_restored");
  expect(await world.api.all("/v1/audit?subject=database")).toMatchObject([{ actor: "landfall" }]);
  // Where it is known that no revocation was lost, a failover locks no one out.
  expect(await backend()).toBe(sign === "a new timeline" ? 401 : 200);
});

test("a failover that loses a revocation suspends the tokens", async () => {
  const { world } = await startShop();
  const leaver = await addToken(world, "leaver");
  const restore = await backUp(world);
  await world.cli("tokens", "revoke", "leaver");
  await restore();
  await eventually(() => findingKinds(world)).toContain("tokens_suspended");
  expect(await leaver()).toBe(401);
});

test("a failover of Postgres and Redis together does not revive a revoked token", async () => {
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
