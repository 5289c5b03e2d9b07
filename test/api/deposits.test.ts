import { expect, test } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { eventually, startWorld } from "../support/world.ts";

test("deposits are listed newest first, by any filter, in pages that may end inside an operation", async () => {
  const world = await startWorld();
  const { api, chain } = world;
  const [wallet, other] = [await world.addWallet(), await world.addWallet()];
  await world.addCustomer(wallet, "ada", { muxed_id: "1" });
  const bumped = world.pay(wallet, { muxedId: 1n, feeBump: true });
  world.pay(other, { muxedId: 1n });
  const from = chain.random.contract();
  const transfers = [wallet, other, wallet].map((to) => world.payment(to, { type: "transfer", from }));
  chain.close([{ operations: [{ type: "invoke", from: chain.random.account(), transfers }] }]);
  await world.caughtUp(wallet, other);

  const { data: all, next_cursor } = (await api.get("/v1/deposits?limit=5")).body;
  expect([all.map(({ ledger }) => ledger), next_cursor]).toEqual([[1003, 1003, 1003, 1002, 1001], null]);
  expect(await api.all("/v1/deposits?limit=1")).toEqual(all);
  expect((await api.get(`/v1/deposits/${all[0].id}`)).body).toEqual(all[0]);
  for (const [query, ledgers] of Object.entries({
    [`wallet=${other}`]: [1003, 1002],
    [`wallet=${chain.random.account()}`]: [],
    [`tx_hash=${bumped.hash}`]: [1001],
    [`tx_hash=${bumped.outerHash}`]: [1001],
    [`from=${from}&wallet=${wallet}`]: [1003, 1003],
    "customer_ref=ada": [1001],
    "attributed=true": [1001],
    "attributed=false": [1003, 1003, 1003, 1002],
    "quarantine_reason=unknown_customer": [1002],
    "status=pending": [],
  })) {
    const found = await api.all(`/v1/deposits?limit=1&${query}`);
    expect(
      found.map(({ ledger }) => ledger),
      query,
    ).toEqual(ledgers);
  }
});

async function startQuarantine(fields) {
  const world = await startWorld();
  const wallet = await world.addWallet();
  for (const name of ["ada", "bob"]) await world.addCustomer(wallet, name);
  world.pay(wallet, fields?.(world));
  await world.caughtUp(wallet);
  const [{ id }] = await world.deposits(wallet);
  const assign = (customer_ref) =>
    world.api.post(`/v1/deposits/${id}/assign`, { customer_ref, note: "by phone" });
  return { world, id, assign };
}

test("two assignments at once give one credit and one audit row", async () => {
  const { world, id, assign } = await startQuarantine();
  const receiver = await startReceiver(world);
  expect((await assign("nobody")).body.errors).toMatchObject([{ field: "customer_ref" }]);

  // Holding the row makes sure that both are under way before either can finish.
  const holder = await world.context.db.$client.connect();
  await holder.query("begin; select from deposits for update");
  const racing = Promise.all([assign("ada"), assign("bob")]);
  await eventually(() =>
    world.sql("select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"),
  )
    .toHaveLength(2)
    .finally(() => holder.release(true));
  const [won, lost] = (await racing).sort((a, b) => a.status - b.status);

  expect([won.status, lost.status]).toEqual([200, 409]);
  expect(await world.deposits()).toEqual([won.body]);
  await eventually(() => receiver.events("deposit.credited")).toMatchObject([
    { id: `evt_${id}_credited`, data: { ...won.body, attributed: true, quarantine_reason: null } },
  ]);
  expect(await world.sql("select action, detail from audit_log where subject = $1", [id])).toMatchObject([
    { action: "deposit.assign", detail: { customer_ref: won.body.customer_ref, note: "by phone" } },
  ]);
});

test("an asset that is not accepted cannot be assigned", async () => {
  const { world, assign } = await startQuarantine(({ chain }) => ({
    asset: `FAKE:${chain.random.account()}`,
  }));
  expect((await assign("ada")).status).toBe(409);
  expect(await world.sql("select type from events")).toEqual([{ type: "deposit.quarantined" }]);
});

test("adding a customer again returns the same address, however its metadata is ordered", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  const first = await world.addCustomer(wallet, "ada", { metadata: { tier: 1, name: "Ada" } });
  expect(await world.addCustomer(wallet, "ada", { metadata: { name: "Ada", tier: 1 } })).toEqual(first);
  await expect(world.addCustomer(wallet, "ada", { metadata: { tier: 2, name: "Ada" } })).rejects.toThrow(
    /409/,
  );
});
