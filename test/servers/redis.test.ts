import { rm } from "node:fs/promises";
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { expect } from "vitest";
import { scratchFolder } from "../../libs/dev/local-servers/folders.ts";
import { startRedis } from "../../libs/dev/local-servers/servers.ts";
import { JOB_VERSION } from "../../libs/platform/queues/jobs.ts";
import { boardJobs } from "../admin/support.ts";
import { startRelay } from "../chaos/front.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { eventually, startWorld, WITHOUT_VERIFIER } from "../support/world.ts";

async function smallRedis(maxmemory) {
  const folder = scratchFolder();
  const server = await startRedis(folder);
  const redis = new Redis(server.url).on("error", () => {});
  onTestFinished(async () => {
    redis.disconnect();
    await server.kill();
    await rm(folder, { recursive: true });
  });
  await redis.config("SET", "maxmemory", maxmemory);
  return { server, redis, env: { REDIS_URL: server.url } };
}

const findingsOf = async (world, kind) =>
  (await world.api.get("/health/indexer")).body.findings.filter((each) => each.kind === kind);

concurrently(
  "a backlog larger than Redis goes through without filling it, and only single payments are kept",
  async () => {
    const { redis, env } = await smallRedis("12mb");
    const world = await startWorld({ services: ["api"], env });
    const wallet = await world.addWallet();
    const operations = Array(20).fill(world.payment(wallet));
    for (let ledger = 0; ledger < 500; ledger++) world.chain.close([{ operations }]);
    await world.start(["poller", "attributor"]);
    await eventually(() => world.context.queues.byName.attributed.getWaitingCount()).toBeGreaterThan(0);
    // It must also be able to stop while it waits for room.
    await world.stop("poller");
    await world.start(["poller", "attributor", "store-writer"]);
    await eventually(() => world.sql("select count(*)::int from deposits"), 50_000).toEqual([
      { count: 10_000 },
    ]);
    await world.caughtUp(wallet);
    expect(await redis.info("errorstats")).not.toContain("OOM");

    world.pay(wallet);
    for (const queue of ["raw", "attributed"]) {
      const names = async () => (await boardJobs(world, queue, "completed")).map(({ name }) => name);
      await eventually(names).toContainEqual(expect.stringMatching(/^payment /));
      expect((await names()).filter((name) => /^\d\d+ payments/.test(name))).toEqual([]);
    }
  },
);

concurrently("failed jobs and wake-ups that nobody takes stay within their share", async () => {
  const { redis, env } = await smallRedis("12mb");
  const world = await startWorld({ services: ["attributor"], env });
  const { queues } = world.context;
  queues.memory.setLimit(12 * 2 ** 20);
  const stream = { address: world.chain.random.account(), kind: "wallet", generation: "1" };
  for (let n = 0; n < 100; n++) {
    const records = [{ position: String(n), raw: "x".repeat(150_000) }];
    await queues.addRaw([{ v: JOB_VERSION + 1, raws: "", parts: [{ stream, through: String(n), records }] }]);
    queues.wakeDispatchers({ endpoints: ["ep_1"], firstEventId: `evt_${n}`, count: 1 });
  }
  await eventually(() => queues.underWay()).toEqual(new Set());
  expect(await queues.byName.raw.getFailedCount()).toBe(1);
  await eventually(() => queues.byName.deliveries.getWaitingCount()).toBeLessThanOrEqual(
    queues.memory.maxSmallJobs,
  );
  expect(await redis.info("errorstats")).not.toContain("OOM");
});

concurrently("installations on one Redis leave each other's jobs, and another program's, alone", async () => {
  const idle = await startWorld({ services: ["api", "poller"] });
  const { REDIS_URL } = idle.env;
  const foreign = new Queue("deliveries", { connection: idle.redis });
  await foreign.add("job", {});
  idle.pay(await idle.addWallet());
  await eventually(() => boardJobs(idle, "raw", "waiting")).toHaveLength(1);

  for (const QUEUE_PREFIX of [undefined, "shop"]) {
    const busy = await startWorld({ services: WITHOUT_VERIFIER, env: { REDIS_URL, QUEUE_PREFIX }, seed: 2 });
    busy.pay(await busy.addWallet());
    await eventually(() => busy.deposits()).toHaveLength(1);
  }
  expect(await idle.redis.exists("shop:raw:meta")).toBe(1);
  expect(await idle.context.queues.byName.raw.getWaiting()).toMatchObject([{ attemptsStarted: 0 }]);
  expect(await foreign.getWaitingCount()).toBe(1);
});

concurrently(
  "a paused queue, and Redis away, degrade health and `status`, and fail no liveness",
  async () => {
    const { server, env } = await smallRedis(0);
    const world = await startWorld({ services: [], env });
    const { context } = await world.start(["api", "attributor"]);
    await world.api.must("PUT", "/queues/api/queues/raw/pause");
    await eventually(() => findingsOf(world, "queue_paused")).toMatchObject([
      { subject: "raw", degrades: true },
    ]);
    expect((await world.cli("status")).stdout.match(/DEGRADED raw: is a paused queue/g)).toHaveLength(1);
    await world.api.must("PUT", "/queues/api/queues/raw/resume");
    await eventually(() => findingsOf(world, "queue_paused")).toEqual([]);

    context.liveness.timeoutMs = 0;
    await server.kill();
    await eventually(() => findingsOf(world, "server_unusable")).toMatchObject([
      { subject: "Redis", degrades: true },
    ]);
    expect((await world.cli("status")).stdout).toContain("DEGRADED Redis: cannot be used");
    expect((await world.api.get("/health")).status).toBe(200);
    await server.start();
    await eventually(() => findingsOf(world, "server_unusable")).toEqual([]);
  },
);

concurrently("a subscriber whose connection has gone silent listens again", async () => {
  const world = await startWorld({ services: [] });
  const relay = await startRelay(world.env.REDIS_URL);
  onTestFinished(relay.close);
  const { context } = await world.start(["api"], { REDIS_URL: relay.url });
  let received = 0;
  onTestFinished(context.queues.onStreamsChanged(() => received++).close);
  const wake = () => {
    world.context.queues.wakePollers();
    return received;
  };
  await eventually(wake).toBeGreaterThan(0);
  relay.silence();
  // What was already past the relay arrives first.
  await new Promise((resolve) => setTimeout(resolve, 500));
  received = 0;
  await eventually(wake, 50_000).toBeGreaterThan(0);
});
