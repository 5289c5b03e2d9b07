import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { newSecret, showSecret, signedHeaders } from "../../libs/pipeline/deliver/secrets.ts";
import { eventually, startWorld } from "../support/world.ts";
import { runDocumentedReceiver, startDocumentedReceiver } from "./documented-receiver.ts";
import { attemptsAt, owedTo, publish } from "./support.ts";

test("the documented receiver credits each deposit once, however often it is sent", async () => {
  const world = await startWorld();
  const wallet = await world.addWallet();
  await world.addCustomer(wallet, "ann", { muxed_id: "1" });
  await world.addCustomer(wallet, "bob", { muxed_id: "2" });
  const receiver = await startDocumentedReceiver(world);
  world.pay(wallet, { muxedId: 1n, amount: 2n ** 60n });
  world.pay(wallet, { muxedId: 1n, amount: 1n });
  world.pay(wallet, { muxedId: 2n, amount: 5n });
  world.pay(wallet, { muxedId: 3n });
  await publish(world, "evt_other");
  await world.caughtUp(wallet);
  await eventually(() => owedTo(world, receiver)).toBe(0);
  await world.api.must("POST", "/v1/redeliveries", { endpoint: receiver.id });
  await eventually(() => owedTo(world, receiver)).toBe(0);

  expect((await attemptsAt(world, receiver)).map(({ succeeded }) => succeeded)).toEqual(Array(10).fill(true));
  expect(await receiver.balances()).toEqual({ ann: String(2n ** 60n + 1n), bob: "5" });
});

const ordersOf = (items) =>
  items.length < 2
    ? [items]
    : items.flatMap((item, at) => ordersOf(items.toSpliced(at, 1)).map((rest) => [item, ...rest]));

test("its entry ends as the deposit stands, under any order, repetition and concurrency", async () => {
  const depositOf = (id, status) => ({
    ...{ id, status, wallet: "G", customer_ref: id },
    ...{ asset: "native", amount_stroops: "5", quarantine_reason: null },
  });
  const statuses = new Map();
  let beforeAnswer = async () => {};
  const api = createServer(async ({ url }, response) => {
    const id = url.split("/").at(-1);
    const status = statuses.get(id);
    await beforeAnswer();
    response.writeHead(status ? 200 : 404).end(JSON.stringify(depositOf(id, status)));
  });
  await once(api.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void api.close());
  const secret = newSecret();
  const apiUrl = `http://127.0.0.1:${api.address().port}`;
  const receiver = await runDocumentedReceiver({ secret: showSecret(secret), apiUrl, apiToken: "token" });
  async function send(deposit, what, key = secret) {
    const id = `evt_${deposit}_${what}`;
    const data = depositOf(deposit, what === "reversed" ? "reversed" : "confirmed");
    const body = JSON.stringify({ id, type: `deposit.${what}`, data });
    const headers = signedHeaders([key], id, body, new Date());
    return (await fetch(receiver.url, { method: "POST", headers, body })).status;
  }

  expect(await send("forged", "credited", newSecret())).toBe(401);
  expect(await send("unknown", "reversed")).toBe(500);
  const expected = {};
  for (const [status, stroops] of Object.entries({ confirmed: "5", reversed: "0" })) {
    for (const order of ordersOf(["credited", "reversed", "reinstated"])) {
      const [inTurn, atOnce] = ["turn", "once"].map((how) => [how, status, ...order].join("-"));
      statuses.set(inTurn, status).set(atOnce, status);
      for (const what of [...order, ...order]) await send(inTurn, what);
      await Promise.all([...order, ...order].map((what) => send(atOnce, what)));
      Object.assign(expected, { [inTurn]: stroops, [atOnce]: stroops });
    }
  }

  // An answer that is out of date by the time it arrives must not overwrite a newer one.
  statuses.set("raced", "reversed");
  let newer = Promise.resolve(0);
  beforeAnswer = async () => {
    beforeAnswer = async () => {};
    statuses.set("raced", "confirmed");
    newer = send("raced", "reinstated");
    const waiting =
      "select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
    await eventually(async () => (await receiver.sql(waiting)).length).toBe(1);
  };
  expect([await send("raced", "reversed"), await newer]).toEqual([204, 204]);
  expect(await receiver.balances()).toEqual({ ...expected, raced: "5" });
});
