import { expect, test } from "vitest";
import { startCluster } from "./cluster.ts";
import { prepareTraffic } from "./traffic.ts";
import { finalVerdictOn, verdictOn } from "./verdict.ts";
import { until } from "./wait.ts";

/** A commit covers everything up to its own end, as if the cursor were the highest TOID seen. */
const HIGHEST_TOID_SEEN = {
  file: "dist/libs/store/streams/progress.js",
  find: "setText(change.covered)",
  replace: "setText(change.covered?.map(({ through }) => ({ after: 0n, through })))",
};

/** Redis loses the second of three payments, and the third commits before any poller can notice. */
async function loseOneJob(patches) {
  const cluster = await startCluster({ seed: 1, patches });
  const { chain, supervisor, queues, sql } = cluster;
  const traffic = await prepareTraffic(cluster, 1);
  const payment = { type: "payment", from: chain.random.account(), to: traffic.wallets[0], asset: "native" };
  chain.close(
    [1n, 2n, 3n].map((n) => ({ operations: [{ ...payment, muxedId: 7n, amount: n * 10_000_000n }] })),
  );
  const [, { operationId }, last] = chain.arrivals(payment.to);

  const poller = supervisor.add("poller");
  const jobsThrough = async (position) =>
    (await queues.raw.getWaiting()).filter(({ data }) => data.parts[0].through === String(position));
  await until("a job for each payment", async () => (await jobsThrough(last.operationId)).length > 0);
  await supervisor.end(poller, "SIGKILL", { replace: false });
  for (const job of await jobsThrough(operationId)) await job.remove();
  // The verifier is left out, since it would find the lost payment and hide the broken rule.
  for (const service of ["attributor", "store-writer", "webhook-dispatch"]) supervisor.add(service);
  await until("the other two to commit", async () => (await sql("select from deposits")).length === 2);
  supervisor.add("poller");
  const run = { ...cluster, traffic };
  return { run, operationId, findings: await verdictOn(run, 30_000) };
}

test("with the cursor rule broken, the suite reports the lost deposit, and then its repair", {
  timeout: 180_000,
}, async () => {
  const { run, operationId, findings } = await loseOneJob([HIGHEST_TOID_SEEN]);
  expect(findings).toEqual([
    expect.stringContaining(`lost deposit ${operationId}: 2.0000000 native`),
    expect.stringContaining(`missing credit ${operationId}: 2.0000000 native`),
  ]);

  await run.sql("update streams set rechecked_at = '2000-01-01' where kind = 'wallet'");
  run.supervisor.add("verifier");
  await until("the repair", () => run.supervisor.repairs.length > 0);
  expect(await finalVerdictOn(run, 30_000)).toEqual([
    `the verifier had to repair ${operationId} of ${run.traffic.wallets[0]}`,
  ]);
});

test("with the rule intact, the same accident loses nothing", { timeout: 180_000 }, async () => {
  expect((await loseOneJob([])).findings).toEqual([]);
});
