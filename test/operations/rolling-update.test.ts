import { expect } from "vitest";
import { JOB_VERSION } from "../../libs/platform/queues/jobs.ts";
import { concurrently } from "../support/concurrently.ts";
import { recorded, truthOf } from "../support/truth.ts";
import { eventually, startWorld } from "../support/world.ts";
import { scrape } from "./metrics-text.ts";

const NEWER = "The database was migrated by a newer Landfall. Upgrade this process.";
const migrateFurther = (world) =>
  world.sql("insert into drizzle.__drizzle_migrations (hash, created_at) values ('newer', 9999999999999)");
const readiness = async (url) => (await fetch(`${url}/health/ready`)).json();

/** Leaves one payment's job waiting on a queue, as the next version would have written it. */
async function withNewerJob(queue, services) {
  const world = await startWorld({ services });
  const wallet = await world.addWallet();
  world.pay(wallet);
  const waiting = () => world.context.queues.byName[queue].getWaiting();
  await eventually(waiting).toHaveLength(1);
  const [job] = await waiting();
  // Read as this version's, it would cover its range and record nothing.
  await job.updateData({ ...job.data, v: JOB_VERSION + 1, parts: [] });
  return { world, wallet, job };
}

for (const [queue, before, after] of [
  ["raw", ["api", "poller"], ["attributor", "store-writer"]],
  ["attributed", ["api", "poller", "attributor"], ["store-writer"]],
]) {
  concurrently(
    `a job of another version on ${queue} fails visibly, and its range is read again`,
    async () => {
      const { world, wallet, job } = await withNewerJob(queue, before);
      const { url } = await world.start(after);
      await eventually(() => world.deposits(wallet)).toHaveLength(1);
      expect(await recorded(world, wallet)).toEqual(await truthOf(world, wallet));

      const message = `this worker reads version ${JOB_VERSION} jobs, not ${JOB_VERSION + 1}`;
      expect(await world.context.queues.byName[queue].getFailed()).toMatchObject([
        { id: job.id, failedReason: message, attemptsMade: 1 },
      ]);
      expect(world.logs.filter((line) => line.job === job.id)).toMatchObject([{ err: { message } }]);
      expect(await scrape(url)).toMatchObject({
        [`job_duration_seconds_count{queue="${queue}",outcome="failed"}`]: 1,
      });
    },
  );
}

concurrently("redelivering a failed job of another version does not take it for this version's", async () => {
  const { world, wallet, job } = await withNewerJob("attributed", ["api", "poller", "attributor"]);
  await world.stop();
  await world.start(["api", "store-writer"]);
  await eventually(() => job.getState()).toBe("failed");
  expect(await world.cli("redeliver-job", job.id)).toMatchObject({ code: 0, stderr: "" });
  await world.start(["poller", "attributor"]);
  await world.caughtUp(wallet);
  expect(await recorded(world, wallet)).toEqual(await truthOf(world, wallet));
});

concurrently(
  "a pod that starts on a newer schema stays alive and unready, does no work, and says why",
  async () => {
    const world = await startWorld({ services: [] });
    await migrateFurther(world);
    // The port of a provider that has closed is free.
    await world.provider.close();
    const { url } = world.provider;
    const run = world.spawn(["run", "store-writer"], { PORT: new URL(url).port });
    await eventually(() => run.stdout).toContain(NEWER);
    expect((await fetch(`${url}/health`)).status).toBe(200);
    expect(await readiness(url)).toMatchObject({ status: 503, detail: NEWER });
    expect(await world.sql("select from heartbeats")).toEqual([]);
    expect(await world.cli("migrate")).toMatchObject({ code: 1, stderr: `${NEWER}\n` });
    expect(await run.kill()).toMatchObject({ code: 0, stderr: "" });
  },
);

concurrently(
  "a running pod turns unready and stops work when the schema moves on, and says why",
  async () => {
    const world = await startWorld({ services: ["api"] });
    const worker = await world.start(["store-writer"]);
    const both = () => Promise.all([world.url, worker.url].map(readiness));
    await eventually(both).toEqual(Array(2).fill({ status: "ready" }));
    await migrateFurther(world);
    expect(await both()).toMatchObject(Array(2).fill({ status: 503, detail: NEWER }));
    expect((await fetch(`${worker.url}/health`)).status).toBe(200);
    await eventually(() =>
      world.logs.filter(({ msg }) => msg === `${NEWER} Its work has stopped.`),
    ).toHaveLength(2);
    const recentBeats = () =>
      world.sql("select from heartbeats where seen_at > now() - interval '3 seconds'");
    await eventually(recentBeats).toEqual([]);
  },
);
