import { expect, test } from "vitest";
import { nextPace } from "../../libs/pipeline/deliver/rate-limit.ts";
import { concurrently } from "../support/concurrently.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { acceptedIds, isFailing, numbered, publish, requestsFor, startOutbox } from "./support.ts";

const refusals = (count, fields = {}) => Array(count).fill({ throttles: 0, retryAfterMs: 0, ...fields });

test("the limit levels off near the receiver's, and is lifted when that goes", () => {
  let rate = 1;
  const runSecond = (capacity) => {
    const accepted = Math.min(capacity, Math.floor(rate));
    rate = nextPace(rate, accepted, refusals(Math.floor(rate) - accepted)).rateLimit;
    return accepted;
  };
  expect(numbered(30).reduce((sum) => sum + runSecond(20), 0)).toBeGreaterThan(400);
  expect(rate).toBeLessThan(35);
  for (let second = 0; second < 15 && rate !== null; second++) runSecond(Infinity);
  expect(rate).toBeNull();
});

test("Retry-After pauses the endpoint only when many events get it, and not for long", () => {
  const retryAfterMs = 3_600_000;
  expect(nextPace(null, 0, refusals(1, { retryAfterMs }))).toEqual({ rateLimit: 47, pauseMs: 0 });
  expect(nextPace(null, 0, refusals(40, { retryAfterMs }))).toEqual({ rateLimit: 1, pauseMs: 30_000 });
  expect(nextPace(null, 0, refusals(40, { retryAfterMs, throttles: 3 }))).toEqual({
    rateLimit: null,
    pauseMs: 0,
  });
});

for (const [name, refusal] of [
  ["429", { status: 429 }],
  ["503 and Retry-After", { status: 503, headers: { "retry-after": "1" } }],
])
  concurrently(
    `a receiver that limits with ${name} gets everything, with no help from the schedule`,
    async () => {
      const world = await startOutbox({ WEBHOOK_RETRY_SCHEDULE: "1h", WEBHOOK_PROBE_INTERVAL: "1h" });
      await world.start(["webhook-dispatch"]);
      const receiver = await startReceiver(world);
      receiver.answer = ({ at }) =>
        receiver.requests.filter((each) => each.status === 200 && each.at > at - 1000).length < 20
          ? 200
          : refusal;
      await publish(world, ...numbered(100));
      await eventually(() => acceptedIds(receiver), 40_000).toHaveLength(100);
      expect(receiver.requests.length).toBeLessThan(250);
      expect(await isFailing(world, receiver)).toBe(false);
    },
  );

concurrently("one event that always gets 503 holds up no other", async () => {
  const world = await startOutbox();
  const receiver = await startReceiver(world);
  const answers = { evt_poison: 503, evt_later: { status: 503, headers: { "retry-after": "3600" } } };
  receiver.answer = ({ event }) => answers[event.id] ?? 200;
  await publish(world, "evt_poison", "evt_later");
  await eventually(() => requestsFor(receiver, "evt_poison").length).toBeGreaterThan(2);
  await publish(world, ...numbered(200));
  await eventually(() => acceptedIds(receiver)).toHaveLength(200);
  expect(requestsFor(receiver, "evt_later")).toHaveLength(1);
  expect((await world.api.must("GET", `/v1/webhooks/${receiver.id}`)).rate_limit).toBeGreaterThan(100);
});

concurrently("a receiver that always answers 503 is flagged on time, however long its backlog", async () => {
  const world = await startOutbox({ WEBHOOK_RETRY_SCHEDULE: "500ms,500ms" });
  const receiver = await startReceiver(world);
  receiver.answer = () => 503;
  await publish(world, ...numbered(1000));
  await eventually(() => isFailing(world, receiver)).toBe(true);
  expect(receiver.requests.length).toBeLessThan(200);
});
