import { once } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../libs/dev/local-servers/folders.ts";
import { spawnCli } from "../support/cli.ts";
import { eventually, startWorld } from "../support/world.ts";

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

test("run reports every invalid setting together, and starts no servers of its own", async () => {
  const cwd = scratchFolder();
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const env = { REDIS_URL: "reddis://:hunter2@127.0.0.1", PORT: "80a", SECRET_KEY: "hunter2" };
  const { code, stdout, stderr } = await spawnCli(["run"], { env, cwd }).exited;
  expect([code, stdout, readdirSync(cwd)]).toEqual([1, "", []]);
  expect(stderr.match(/^\w+/gm).sort()).toEqual([
    "API_TOKEN",
    "DATABASE_URL",
    "PORT",
    "REDIS_URL",
    "SECRET_KEY",
    "STELLAR_HORIZON_URL",
    "STELLAR_NETWORK",
  ]);
  expect(stderr).not.toContain("hunter2");
});

test("run waits unready for its migration, which several may make at once, and ends cleanly on SIGTERM", async () => {
  const world = await startWorld({ services: [], migrated: false });
  const port = await freePort();
  const run = world.spawn(["run"], { PORT: String(port) });
  const get = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).json();
  await eventually(() => get("/health")).toEqual({ status: "ok" });
  expect(await get("/health/ready")).toMatchObject({
    status: 503,
    detail: expect.stringContaining("migrate"),
  });

  // Holding back the first statement that creates anything makes the migrations overlap.
  const holder = await world.context.db.$client.connect();
  await holder.query("begin; create schema drizzle");
  const migrations = Promise.all([1, 2, 3].map(() => world.cli("migrate")));
  await eventually(() =>
    world.sql("select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"),
  )
    .toHaveLength(3)
    .finally(() => holder.release(true));
  expect(await migrations).toMatchObject(Array(3).fill({ code: 0, stderr: "" }));
  await eventually(() => get("/health/ready")).toEqual({ status: "ready" });
  await eventually(() => world.sql("select from heartbeats")).not.toHaveLength(0);

  const { code, stdout, stderr } = await run.kill("SIGTERM");
  expect([code, stderr]).toEqual([0, ""]);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).msg),
  ).toContain("shutting down");
  expect(await world.sql("select from heartbeats")).toEqual([]);
  const { API_TOKEN, SECRET_KEY, DATABASE_URL } = world.env;
  for (const secret of [API_TOKEN, SECRET_KEY, new URL(DATABASE_URL).password])
    expect(stdout).not.toContain(secret);
});

test("a database that belongs to another network is refused", async () => {
  const world = await startWorld({ services: [] });
  await expect(world.start(["api"], { STELLAR_NETWORK: "Another network" })).rejects.toThrow(
    /STELLAR_NETWORK.*the database holds/,
  );
});
