import { expect, test, vi } from "vitest";
import { Budget } from "../../libs/pipeline/fetch/client/budget.ts";
import { SYSTEM_CLOCK } from "../../libs/platform/loop/clock.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { openContext } from "../support/services.ts";
import { eventually, startWorld } from "../support/world.ts";

/** Ten requests, and no more within any test's time. */
const TEN_REQUESTS = { PROVIDER_REQUESTS_PER_HOUR: "1", PROVIDER_BURST: "10" };

/** The provider as one more process has it: with nothing in common but Redis. */
async function callerIn(world) {
  const context = openContext(world);
  onTestFinished(() => context.close());
  await eventually(() => context.queues.redis.status).toBe("ready");
  return context.pool.providers[0].source.client;
}

const askMany = (caller, count, urgency) =>
  Promise.allSettled(Array.from({ length: count }, () => caller.get("/", {}, urgency)));

concurrently("another process finds the budget spent", async () => {
  const world = await startWorld({ services: [], env: TEN_REQUESTS });
  const account = world.chain.random.account();
  await askMany(await callerIn(world), 9);
  expect(await world.cli("wallets", "add", account)).toMatchObject({ code: 0 });
  const outcomes = await askMany(await callerIn(world), 3);
  expect(outcomes.map(({ reason }) => reason?.message)).toEqual(
    Array(3).fill(expect.stringContaining("has no requests left")),
  );
  expect(world.provider.requests).toBe(10);
});

concurrently("checks leave half of the burst, and backfills a fifth for new ledgers", async () => {
  const world = await startWorld({ services: [], env: TEN_REQUESTS });
  const [background, tip] = [await callerIn(world), await callerIn(world)];
  void askMany(background, 20, "spare");
  await eventually(() => world.provider.requests).toBe(5);
  void askMany(background, 20, "backfill");
  await eventually(() => world.provider.requests).toBe(8);
  const outcomes = await askMany(tip, 3, "tip");
  expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "rejected"]);
  expect(world.provider.requests).toBe(10);
});

concurrently("by default only a provider that sends rate-limit headers has a budget", async () => {
  const world = await startWorld({ services: [] });
  const caller = await callerIn(world);
  await askMany(caller, 120);
  expect([world.provider.requests, caller.budget.perHour]).toEqual([120, 0]);
  world.provider.faults.rateLimit = { perHour: 3600, burst: 100 };
  await caller.get("/");
  expect(caller.budget.perHour).toBe(3600);
});

test("a closed provider gets no turn, and does not hold up a shutdown by waiting for Redis", async () => {
  const takeShared = vi.fn();
  const settings = { perHour: 3600, burst: 10, clock: SYSTEM_CLOCK, takeShared };
  expect(await new Budget("http://127.0.0.1", settings, AbortSignal.abort()).take("tip", 3000)).toBe(false);
  expect(takeShared).not.toHaveBeenCalled();
});
