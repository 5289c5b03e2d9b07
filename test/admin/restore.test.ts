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
  expect(await world.deposits()).toEqual(deposits);
  expect(await feedIds(world)).toEqual(events);
  // The feed is as long as it was, and still the newer cursor does not pass for a place in it.
  expect((await world.api.get(`/v1/events?cursor=${newerCursor}`)).status).toBe(410);
  expect((await world.api.get(`/v1/events?cursor=${olderCursor}`)).body.data).toHaveLength(3);
});

test("an answer to a request from before a restore does not settle another event", async () => {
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
