import { expect, test } from "vitest";
import { startCluster } from "./cluster.ts";
import { REPLICATED } from "./faults.ts";
import { demotePostgres, demoteRedis, fillRedis, silence } from "./server-faults.ts";
import { prepareTraffic } from "./traffic.ts";
import { finalVerdictOn } from "./verdict.ts";

test("crediting resumes with no restart after silent connections, read-only servers and a full Redis", {
  timeout: 400_000,
}, async ({ onTestFailed }) => {
  const cluster = await startCluster({ seed: 1, relayed: true });
  const { supervisor, timeline, chain } = cluster;
  onTestFailed(() => console.error(`${timeline.join("\n")}\n${supervisor.recentLogs()}`));
  const run = { ...cluster, random: chain.random, traffic: await prepareTraffic(cluster, 2) };
  for (const service of REPLICATED) supervisor.add(service);
  await supervisor.ready();
  // Slow ledgers, so that the time to resume is not the time to work off a backlog.
  run.traffic.start(1500);

  for (const fault of [silence("Postgres", "Redis"), demoteRedis, demotePostgres, fillRedis])
    await fault(run);
  run.traffic.stop();
  expect(await finalVerdictOn(run, 60_000)).toEqual([]);
  await supervisor.close("SIGTERM");
  expect(supervisor.badExits).toEqual([]);
  if (process.env.CHAOS_SECONDS) console.log(timeline.join("\n"));
});
