import { expect, test } from "vitest";
import { nextTry, retryAfterMs } from "../../libs/pipeline/deliver/retry-policy.ts";
import { loadSettings } from "../../libs/platform/config/settings.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { acceptedIds, attemptsAt, numbered, owedTo, publish, startOutbox } from "./support.ts";

const DAY_MS = 86_400_000;

test("the default waits grow, vary by a tenth and last about three days", () => {
  const schedule = loadSettings({}, []).WEBHOOK_RETRY_SCHEDULE;
  expect(schedule).toEqual(schedule.toSorted((a, b) => a - b));
  expect(schedule.reduce((sum, wait) => sum + wait) / DAY_MS).toBeCloseTo(3, 1);
  const waits = numbered(100).map(() => nextTry([1000], { retriesUsed: 0, isEarly: false }).waitMs);
  expect(new Set(waits).size).toBeGreaterThan(50);
  expect(waits.filter((wait) => wait < 900 || wait > 1100)).toEqual([]);
});

test.each([
  ["120", 120_000],
  ["Fri, 01 Jan 2027 00:01:00 GMT", 60_000],
  ["Thu, 31 Dec 2026 00:00:00 GMT", 0],
  ["99999999999999999999", DAY_MS],
  ["soon", 0],
])("Retry-After: %s is %i ms", (header, waitMs) => {
  expect(retryAfterMs(header, new Date("2027-01-01T00:00:00Z"))).toBe(waitMs);
});

test("only a 2xx ends the retries, and every attempt is bounded and logged", async () => {
  const schedule = [20, 40, 80, 20, 20, 20];
  const world = await startOutbox({
    WEBHOOK_RETRY_SCHEDULE: schedule.map((wait) => `${wait}ms`).join(),
    WEBHOOK_TIMEOUT: "700ms",
  });
  const [receiver, elsewhere] = [await startReceiver(world), await startReceiver()];
  const answers = [
    () => ({ status: 307, headers: { location: elsewhere.url } }),
    () => ({ status: 400, body: "no\0 thanks" }),
    (response) => void response.destroy(),
    () => undefined,
    (response) => void response.writeHead(500).write("x".repeat(100_000)),
    () => 204,
  ];
  receiver.answer = (_request, response) => answers.shift()(response);
  await publish(world, "evt_1");
  await eventually(() => owedTo(world, receiver)).toBe(0);

  const attempts = await attemptsAt(world, receiver);
  expect(attempts).toMatchObject([
    { event_id: "evt_1", succeeded: false, status_code: 307 },
    { status_code: 400, response: "no thanks" },
    { status_code: null, error: expect.stringContaining("closed") },
    { status_code: null, error: "no answer within 700 ms" },
    { status_code: 500, response: "x".repeat(1024) },
    { succeeded: true, status_code: 204, response: null },
  ]);
  expect(elsewhere.requests).toEqual([]);
  expect(new Set(receiver.requests.map(({ raw }) => raw)).size).toBe(1);
  for (const [index, { at }] of receiver.requests.slice(1).entries())
    expect(at - receiver.requests[index].at).toBeGreaterThanOrEqual(schedule[index] * 0.9 - 2);
  expect(await world.api.all(`/v1/webhooks/${receiver.id}/attempts?event_id=evt_2`)).toEqual([]);
});

test("an endless response is cut off by its size, with no help from the timeout", async () => {
  const world = await startOutbox({ WEBHOOK_TIMEOUT: "1h" });
  const receiver = await startReceiver(world);
  receiver.answer = (_request, response) => void response.writeHead(200).write("x".repeat(100_000));
  await publish(world, "evt_1");
  await eventually(() => attemptsAt(world, receiver)).toMatchObject([{ succeeded: true }]);
});

test("Retry-After holds back both the schedule and the probes", async () => {
  const world = await startOutbox({ WEBHOOK_RETRY_SCHEDULE: "10ms", WEBHOOK_PROBE_INTERVAL: "10ms" });
  const receiver = await startReceiver(world);
  receiver.answer = () =>
    receiver.requests.length === 1 ? { status: 429, headers: { "retry-after": "1" } } : 200;
  await publish(world, "evt_1");
  await eventually(() => acceptedIds(receiver)).toEqual(["evt_1"]);
  expect(receiver.requests[1].at - receiver.requests[0].at).toBeGreaterThanOrEqual(999);
});

test("a healthy endpoint is served while one with 10,000 waiting holds every request open", async () => {
  const world = await startOutbox({ WEBHOOK_TIMEOUT: "1h" });
  const hanging = await startReceiver(world);
  let closed = 0;
  hanging.answer = (_request, response) => void response.on("close", () => closed++);
  await publish(world, ...numbered(10_000, "evt_old"));
  await eventually(() => hanging.requests).toHaveLength(64);

  const healthy = await startReceiver(world);
  await publish(world, ...numbered(200));
  await eventually(() => acceptedIds(healthy)).toHaveLength(200);
  expect({ opened: hanging.requests.length, closed }).toEqual({ opened: 64, closed: 0 });
  expect(await owedTo(world, hanging)).toBe(10_200);
});
