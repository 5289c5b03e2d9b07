import { expect, test } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import {
  acceptedIds,
  attemptsAt,
  isFailing,
  numbered,
  owedTo,
  publish,
  requestsFor,
  startOutbox,
} from "./support.ts";

const QUICK_RETRIES = { WEBHOOK_RETRY_SCHEDULE: "30ms,30ms", WEBHOOK_PROBE_INTERVAL: "1h" };

/** The time over which a receiver accepted its events. */
function spreadMs(receiver) {
  const times = receiver.requests.filter(({ status }) => status === 200).map(({ at }) => at);
  return times.at(-1) - times[0];
}

test("after a long outage, a probe starts a capped drain hours before the next retry", async () => {
  const world = await startOutbox({
    WEBHOOK_RETRY_SCHEDULE: "8h",
    WEBHOOK_PROBE_INTERVAL: "100ms",
    WEBHOOK_DRAIN_RATE: "100",
  });
  await world.start(["webhook-dispatch"]);
  const receiver = await startReceiver(world);
  receiver.answer = () => 503;
  await publish(world, ...numbered(80));
  // More probes than there are retries, so they cannot have been counted as such.
  await eventually(() => receiver.requests.length).toBeGreaterThan(83);
  expect(await isFailing(world, receiver)).toBe(false);

  receiver.answer = () => 200;
  await eventually(() => acceptedIds(receiver)).toHaveLength(80);
  expect(spreadMs(receiver)).toBeGreaterThan(700);
  expect(receiver.events()).toHaveLength(80);
});

test("exhausted retries flag an endpoint, tell the others, and keep its events until it is enabled", async () => {
  const world = await startOutbox({ ...QUICK_RETRIES, WEBHOOK_DRAIN_RATE: "100" });
  const [receiver, other] = [await startReceiver(world), await startReceiver(world)];
  receiver.answer = () => 500;
  await publish(world, "evt_first");
  await eventually(() => other.events("endpoint.failing")).toMatchObject([
    { data: { endpoint_id: receiver.id, origin: new URL(receiver.url).origin, reason: "retries_exhausted" } },
  ]);
  expect(await isFailing(world, receiver)).toBe(true);

  receiver.answer = () => 200;
  await publish(world, ...numbered(60));
  await eventually(() => owedTo(world, other)).toBe(0);
  expect(receiver.requests).toHaveLength(3);
  expect(await owedTo(world, receiver)).toBe(61);

  expect((await world.api.post(`/v1/webhooks/${receiver.id}/enable`)).body.is_failing).toBe(false);
  await eventually(() => acceptedIds(receiver)).toEqual(["evt_first", ...numbered(60)].sort());
  // The allowance builds from the moment of enabling, so the last cannot be sent before this.
  const [{ at }] = await world.api.all(`/v1/audit?subject=${receiver.id}`);
  expect(receiver.requests.at(-1).at - Date.parse(at)).toBeGreaterThan(590);
});

test("a 410 flags at once, only probes follow, and one that succeeds releases the backlog", async () => {
  const world = await startOutbox({ WEBHOOK_RETRY_SCHEDULE: "1h", WEBHOOK_PROBE_INTERVAL: "150ms" });
  const [receiver, other] = [await startReceiver(world), await startReceiver(world)];
  receiver.answer = () => 410;
  await publish(world, "evt_first");
  await eventually(() => isFailing(world, receiver)).toBe(true);
  await publish(world, ...numbered(20));
  await eventually(() => receiver.requests.length).toBeGreaterThan(4);
  expect(receiver.requests[4].at - receiver.requests[0].at).toBeGreaterThan(4 * 145);

  receiver.answer = () => 200;
  await eventually(() => acceptedIds(receiver)).toHaveLength(21);
  expect(await isFailing(world, receiver)).toBe(false);
  expect(other.events("endpoint.failing")).toMatchObject([{ data: { reason: "gone" } }]);
});

test("a receiver that worked and then died is flagged once it refuses an event that it had accepted", async () => {
  const world = await startOutbox(QUICK_RETRIES);
  const receiver = await startReceiver(world);
  await publish(world, "evt_1");
  await eventually(() => owedTo(world, receiver)).toBe(0);
  receiver.answer = () => 500;
  await publish(world, "evt_2");
  await eventually(() => isFailing(world, receiver)).toBe(true);
  expect((await attemptsAt(world, receiver)).map(({ event_id }) => event_id)).toEqual([
    "evt_1",
    ...["evt_2", "evt_2", "evt_2"],
    "evt_1",
  ]);
});

test.each([
  ["among accepted ones", [["evt_a", "evt_poison", "evt_b"]]],
  ["alone after accepted ones", [["evt_a", "evt_b"], ["evt_poison"]]],
  ["beside another", [["evt_a"], ["evt_poison1", "evt_poison2"]]],
  ["after another", [["evt_a"], ["evt_poison1"], ["evt_poison2"]]],
])("an event that is always rejected, %s, flags nothing", async (_, batches) => {
  const world = await startOutbox(QUICK_RETRIES);
  const receiver = await startReceiver(world);
  const isPoison = (id) => id.includes("poison");
  receiver.answer = ({ event }) => (isPoison(event.id) ? 422 : 200);
  const isIdle = async () =>
    (
      await world.sql(`select is_failing or (failures_since is null
        and not exists (select from deliveries where due_at is not null)) as idle from endpoints`)
    )[0].idle;
  for (const batch of [...batches, ["evt_later"]]) {
    await publish(world, ...batch);
    await eventually(isIdle).toBe(true);
  }

  const poison = batches.flat().filter(isPoison);
  expect(await isFailing(world, receiver)).toBe(false);
  expect(await world.sql("select from events where type = 'endpoint.failing'")).toEqual([]);
  expect(acceptedIds(receiver)).toContain("evt_later");
  expect(await owedTo(world, receiver)).toBe(poison.length);
  for (const id of poison) expect(requestsFor(receiver, id).length).toBeGreaterThanOrEqual(3);
});

test("an endpoint flagged by the first event that it ever got recovers on the next", async () => {
  const world = await startOutbox({ WEBHOOK_RETRY_SCHEDULE: "30ms", WEBHOOK_PROBE_INTERVAL: "100ms" });
  const receiver = await startReceiver(world);
  receiver.answer = ({ event }) => (event.id === "evt_poison" ? 422 : 200);
  await publish(world, "evt_poison");
  await eventually(() => isFailing(world, receiver)).toBe(true);
  await publish(world, "evt_a", "evt_b");
  await eventually(() => acceptedIds(receiver)).toEqual(["evt_a", "evt_b"]);
  await eventually(() =>
    world.sql("select is_failing, failures_since, due_at from endpoints, deliveries"),
  ).toEqual([{ is_failing: false, failures_since: null, due_at: null }]);
});

test("a receiver that accepts repeats but refuses three new events is flagged", async () => {
  const world = await startOutbox(QUICK_RETRIES);
  const receiver = await startReceiver(world);
  receiver.answer = ({ event }) => (event.id === "evt_known" ? 200 : 500);
  await publish(world, "evt_known");
  await eventually(() => owedTo(world, receiver)).toBe(0);
  await publish(world, ...numbered(3));
  await eventually(() => isFailing(world, receiver)).toBe(true);
  expect(await owedTo(world, receiver)).toBe(3);
});

test("an exhausted delivery is a health finding, and is tried again after a day", async () => {
  const world = await startOutbox(QUICK_RETRIES);
  const receiver = await startReceiver(world);
  const rejections = async () =>
    (await world.api.get("/health/indexer")).body.findings.filter(
      ({ kind }) => kind === "deliveries_rejected",
    );
  receiver.answer = ({ event }) => (event.id === "evt_poison" ? 422 : 200);
  await publish(world, "evt_a", "evt_poison");
  await eventually(rejections).toMatchObject([{ subject: receiver.id, degrades: false }]);

  await world.stop();
  receiver.answer = () => 200;
  await world.sql("update deliveries set scheduled_at = scheduled_at - interval '1 day'");
  await world.start(["api", "webhook-dispatch"]);
  await eventually(() => acceptedIds(receiver)).toEqual(["evt_a", "evt_poison"]);
  await eventually(rejections).toEqual([]);
});
