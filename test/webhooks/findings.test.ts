import { expect, test, vi } from "vitest";
import { inTransaction } from "../../libs/store/db/database.ts";
import { countDue } from "../../libs/store/outbox/deliveries.ts";
import { emit } from "../../libs/store/outbox/outbox.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { eventsNamed, findingsOf, isFailing, numbered, owedTo, publish, startOutbox } from "./support.ts";

const failing = (world) => findingsOf(world, "endpoint_failing");

const backdate = (world) =>
  world.sql(`update endpoints set failures_since = now() - interval '8 minutes';
    update event_batches set created_at = now() - interval '9 minutes'`);

test("a receiver that is down is a finding long before it is flagged, until it is back", async () => {
  const world = await startOutbox({ WEBHOOK_PROBE_INTERVAL: "100ms" });
  const receiver = await startReceiver(world);
  receiver.answer = () => 502;
  await publish(world, ...numbered(20));
  await eventually(() => world.sql("select from deliveries where failures > 0")).toHaveLength(20);
  expect(await failing(world)).toEqual([]);

  await backdate(world);
  const message =
    "has been failing for 8 minutes: it answers 502. 20 events are owed, the oldest 9 minutes old";
  expect(await failing(world)).toMatchObject([{ subject: receiver.id, message }]);
  expect(await isFailing(world, receiver)).toBe(false);
  expect((await world.cli("status")).stdout).toContain(message);
  const metrics = await fetch(`${world.url}/metrics`, {
    headers: { authorization: `Bearer ${world.env.API_TOKEN}` },
  });
  expect(await metrics.text()).toMatch(/^landfall_failing_endpoints_owed 20$/m);

  receiver.answer = () => 200;
  await eventually(() => failing(world)).toEqual([]);
});

test("the finding says why a receiver is not reached, without its address", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  await startReceiver(world);
  await world.start(["webhook-dispatch"], { WEBHOOK_ALLOW_CIDRS: "" });
  await publish(world, "evt_1");
  await eventually(() => world.sql("select from delivery_attempts")).not.toEqual([]);
  await backdate(world);
  expect((await failing(world))[0].message).toBe(
    "has been failing for 8 minutes: its address is private and not in WEBHOOK_ALLOW_CIDRS. 1 event is owed, 9 minutes old",
  );
});

test("a receiver that hangs is a finding, however long the timeout", async ({ onTestFinished }) => {
  const world = await startOutbox({ WEBHOOK_TIMEOUT: "1h" });
  const receiver = await startReceiver(world);
  receiver.answer = () => undefined;
  await publish(world, "evt_1");
  await eventually(() => receiver.requests).toHaveLength(1);
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 31_000);
  onTestFinished(() => clock.mockRestore());
  await eventually(() => failing(world)).toMatchObject([
    { message: expect.stringContaining("does not answer") },
  ]);
});

test("a long backlog is counted only so far, and its most retried event still gives the age", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  await startReceiver(world);
  await publish(world, "evt_old");
  await backdate(world);
  await world.sql("update deliveries set due_at = now() + interval '1 hour'");
  await publish(world, ...numbered(10_100));
  expect((await failing(world))[0].message).toContain(
    "More than 10,000 events are owed, the oldest at least 9 minutes old",
  );
});

test("what a commit owes to an endpoint deleted meanwhile raises no alert, and is removed", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  const receiver = await startReceiver(world);
  await inTransaction(world.context.db, async (tx) => {
    await emit(tx, eventsNamed(["evt_1", "evt_2"]));
    await world.api.delete(`/v1/webhooks/${receiver.id}`);
  });
  await world.sql("update deliveries set due_at = null where event_seq % 2 = 0");
  expect(await owedTo(world, receiver)).toBe(2);
  expect(await countDue(world.context.db)).toMatchObject({ count: 0, oldestSeconds: 0 });
  expect(await findingsOf(world, "deliveries_rejected")).toEqual([]);

  await world.start(["webhook-dispatch"]);
  await eventually(() => owedTo(world, receiver)).toBe(0);
  expect(receiver.requests).toEqual([]);
});
