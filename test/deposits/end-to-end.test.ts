import { expect, test } from "vitest";
import { depositTraffic } from "../../libs/dev/simulator/traffic.ts";
import { startReceiver } from "../support/receiver.ts";
import { comparable, creditsIn, recorded, truthOf } from "../support/truth.ts";
import { eventually, startWorld } from "../support/world.ts";

test("mixed traffic is recorded as it happened, and announced once under a valid signature", async () => {
  const world = await startWorld();
  const { chain } = world;
  const receiver = await startReceiver(world);
  const assets = ["native", `USDC:${chain.random.account()}`];
  const wallet = await world.addWallet({ assets, min_amounts: { native: "0.01" }, paused: true });
  const customers = [0n, 7n, 1001n, 2n ** 53n + 1n].map((muxedId, index) => ({
    customerRef: `customer-${index}`,
    muxedId,
    memoText: `invoice ${index}`,
  }));
  for (const { customerRef, muxedId, memoText } of customers) {
    const fields = { muxed_id: String(muxedId), memo_text: memoText, metadata: { tier: memoText } };
    await world.addCustomer(wallet, customerRef, fields);
  }
  const closeLedger = (length) =>
    chain.close(Array.from({ length }, () => depositTraffic(chain.random, { wallet, customers, assets })));

  for (let ledger = 0; ledger < 10; ledger++) closeLedger(40);
  await world.api.patch(`/v1/wallets/${wallet}`, { paused: false });
  for (let ledger = 0; ledger < 4; ledger++) {
    await world.caughtUp(wallet);
    closeLedger(15);
  }
  await world.caughtUp(wallet);

  const truth = await truthOf(world, wallet);
  expect(new Set(truth.map((deposit) => deposit.quarantine_reason)).size).toBe(6);
  expect(await recorded(world, wallet)).toEqual(truth);
  expect(await world.sql("select cause from dead_letters")).toEqual([]);

  const announced = truth.filter((deposit) => deposit.quarantine_reason !== "below_minimum");
  const dataOf = (type) => comparable(receiver.events(type).map(({ data }) => data));
  await eventually(() => receiver.events().length).toBe(announced.length);
  expect(dataOf("deposit.credited")).toEqual(creditsIn(truth));
  expect(dataOf("deposit.quarantined")).toEqual(announced.filter((deposit) => deposit.quarantine_reason));
  for (const { headers, event } of receiver.requests) expect(headers["webhook-id"]).toBe(event.id);
  expect(await world.sql("select count(*)::int from events")).toEqual([{ count: announced.length }]);
});

test("a transaction that pays twice gives two deposits, and an operation is right for both wallets that see it", async () => {
  const world = await startWorld();
  const [first, second] = [await world.addWallet(), await world.addWallet()];
  await world.addCustomer(first, "ada", { muxed_id: "1" });
  await world.addCustomer(second, "bob", { muxed_id: "1" });
  const payment = world.payment(first, { muxedId: 1n });
  const transfers = [first, second].map((to) => ({ ...payment, type: "transfer", to, amount: 3n }));
  world.chain.close([
    { operations: [payment, world.payment(world.chain.random.account()), payment] },
    { operations: [world.payment(second, { from: first, muxedId: 1n, amount: 2n })] },
    { operations: [{ type: "invoke", from: payment.from, transfers }] },
  ]);
  await world.caughtUp(first, second);

  expect(await world.deposits(first)).toMatchObject([
    { customer_ref: "ada", operation_index: 0, amount: "1.0000000" },
    { customer_ref: "ada", operation_index: 2, amount: "1.0000000" },
    { customer_ref: "ada", amount_stroops: "3" },
  ]);
  expect(await world.deposits(second)).toMatchObject([
    { customer_ref: "bob", amount_stroops: "2", from: first },
    { customer_ref: "bob", amount_stroops: "3" },
  ]);
  const [stored] = await world.sql("select raw from deposits order by operation_id limit 1");
  expect(JSON.parse(stored.raw)).toMatchObject({ type: "payment", to: first, amount: "1.0000000" });
  expect(stored.raw).not.toMatch(/_links|_xdr/);
});
