import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import pg from "pg";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchFolder } from "../libs/dev/local-servers/folders.ts";
import { type LocalServer, startPostgres, startRedis } from "../libs/dev/local-servers/servers.ts";

const folder = scratchFolder();
let postgres: LocalServer;
let redis: LocalServer;

beforeAll(async () => {
  postgres = await startPostgres(folder);
  redis = await startRedis(folder);
});

afterAll(async () => {
  await Promise.all([postgres?.stop(), redis?.stop()]);
  rmSync(folder, { recursive: true, force: true });
});

async function query(url: string, text: string): Promise<unknown[]> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

async function countKeys(url: string): Promise<number> {
  const client = new Redis(url, { retryStrategy: null }).on("error", () => {});
  return client.dbsize().finally(() => client.disconnect());
}

test.each(["stop", "kill"] as const)("Postgres keeps its data through %s and start", async (end) => {
  await query(postgres.url, `create table before_${end} as select 1 as n`);
  await postgres[end]();
  await expect(query(postgres.url, "select 1")).rejects.toThrow("ECONNREFUSED");
  await postgres.start();
  expect(await query(postgres.url, `table before_${end}`)).toEqual([{ n: 1 }]);
});

test.each(["stop", "kill"] as const)("Redis comes back empty after %s and start", async (end) => {
  const client = new Redis(redis.url);
  await client.set("key", "value").finally(() => client.disconnect());
  await redis[end]();
  await redis.start();
  expect(await countKeys(redis.url)).toBe(0);
});

test("a later call resumes the folder", async () => {
  await query(postgres.url, "create table resumed as select 1 as n");
  await postgres.stop();
  postgres = await startPostgres(folder);
  expect(await query(postgres.url, "table resumed")).toEqual([{ n: 1 }]);
});

test("a wrong password is refused", async () => {
  const wrong = ({ url }: LocalServer): string => url.replace(/:\w+@/, ":wrong@");
  await expect(query(wrong(postgres), "select 1")).rejects.toThrow("password authentication failed");
  await expect(countKeys(wrong(redis))).rejects.toThrow("WRONGPASS");
});

test("a folder in use is refused", async () => {
  await expect(startPostgres(folder)).rejects.toThrow(`in use by process ${process.pid}`);
  await expect(startRedis(folder)).rejects.toThrow(`in use by process ${process.pid}`);
});

test("a failed start shows the end of the log", async () => {
  await postgres.stop();
  appendFileSync(join(folder, "postgres", "data", "postgresql.conf"), "no_such_setting = 1\n");
  await expect(postgres.start()).rejects.toThrow(/did not start.*no_such_setting/s);
});
