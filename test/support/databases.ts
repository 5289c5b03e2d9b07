import { randomBytes } from "node:crypto";
import { Redis } from "ioredis";
import { inject } from "vitest";
import { onTestFinished } from "./concurrently.ts";
import { execute, TEMPLATE, withPath } from "./template.ts";

const REDIS_DATABASES = 256;

/** The URL of a Postgres database that lasts as long as the test. */
export async function ownPostgres({ migrated = true } = {}) {
  const server = inject("postgresUrl");
  const name = `test_${randomBytes(8).toString("hex")}`;
  await execute(server, `create database ${name} template ${migrated ? TEMPLATE : "template0"}`);
  onTestFinished(() => execute(server, `drop database if exists ${name} with (force)`));
  return withPath(server, name);
}

/** An empty Redis database, claimed in database 0 so that no other worker takes it. Never FLUSHALL. */
export async function ownRedis() {
  const claims = new Redis(withPath(inject("redisUrl"), 0));
  let index = 0;
  do index = 1 + ((await claims.incr("turn")) % (REDIS_DATABASES - 1));
  while (!(await claims.sadd("claimed", index)));
  const url = withPath(inject("redisUrl"), index);
  const redis = new Redis(url);
  await redis.flushdb();
  onTestFinished(async () => {
    await redis.flushdb();
    await claims.srem("claimed", index);
    redis.disconnect();
    claims.disconnect();
  });
  return { url, redis };
}
