import { expect, test } from "vitest";
import { startCluster } from "./cluster.ts";
import { prepareTraffic } from "./traffic.ts";
import { until } from "./wait.ts";

/** Keeps writers out of a table, which stops a process at a known point. */
async function lockTable({ db, sql, owned }, table) {
  const client = owned(await db.connect(), () => client.release(true));
  await client.query(`begin; lock table ${table} in share mode`);
  const waiters = () =>
    sql("select pid from pg_locks where not granted and relation = $1::regclass", [table]);
  return {
    needed: () => until(`a process to need ${table}`, async () => (await waiters()).length > 0),
    release: () => client.query("rollback"),
  };
}

test("a worker that loses Redis while it finishes its jobs still exits with code 0", async () => {
  const cluster = await startCluster({ seed: 1 });
  const { supervisor, servers } = cluster;
  (await prepareTraffic(cluster, 1)).close(10);
  const lock = await lockTable(cluster, "deposits");
  const [writer] = ["store-writer", "attributor", "poller"].map((service) => supervisor.add(service));
  await lock.needed();

  const gone = supervisor.end(writer, "SIGTERM", { replace: false });
  await until("its shutdown", () => writer.process.recentLog.some((line) => line.includes("shutting down")));
  await servers.Redis.kill();
  await lock.release();
  await gone;
  expect(supervisor.badExits).toEqual([]);
});

test("a process that loses Postgres in the middle of starting waits for it", async () => {
  const cluster = await startCluster({ seed: 1 });
  const { supervisor, servers } = cluster;
  const lock = await lockTable(cluster, "installation");
  supervisor.add("attributor");
  await lock.needed();

  await servers.Postgres.kill();
  await servers.Postgres.start();
  expect(await supervisor.ready("attributor")).toHaveLength(1);
});
