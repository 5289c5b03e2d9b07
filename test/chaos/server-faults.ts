// Faults that leave a process's connections open and useless. Each needs a cluster that is `relayed`.
import { cpSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { startRedis } from "../../libs/dev/local-servers/servers.ts";
import { APPLICATION_NAME } from "../../libs/store/db/pool.ts";
import { whileAtWork } from "./at-work.ts";
import { until } from "./wait.ts";

const RESUME_MS = 60_000;
const POLL_MS = 200;

/** Ledgers keep closing, so this waits for a credit from one that closes from now on. */
async function creditingResumes({ chain, receiver, note }) {
  const [after, startedAt] = [chain.latestLedger, Date.now()];
  const isCredited = () => receiver.events("deposit.credited").some(({ data }) => data.ledger > after);
  await until("a new payment to be credited", isCredited, RESUME_MS, POLL_MS);
  note(`crediting goes on, after ${((Date.now() - startedAt) / 1000).toFixed(1)} s`);
}

/** Health must give the reason, and no process may ask for a restart, which would not help. */
async function isReported({ api, supervisor }, subject, words) {
  // An earlier fault may have left the API restarting.
  await supervisor.ready();
  const isShown = async () => {
    const { status, body } = await api.get("/health/indexer");
    const finding = body.findings?.find(
      (each) => each.kind === "server_unusable" && each.subject === subject,
    );
    return status === 503 && finding?.message.includes(words);
  };
  await until(`health to say that ${subject} ${words}`, isShown, RESUME_MS, POLL_MS);
  for (const { url, label } of supervisor.running())
    if (!(await fetch(`${url}/health`)).ok) throw new Error(`${label} failed its liveness probe`);
}

export const silence =
  (...names) =>
  async (run) => {
    await whileAtWork(run, "store-writer", (work) => {
      run.note(`open connections to ${names.join(" and ")} go silent, with ${work}`);
      for (const name of names) run.relays[name].silence();
    });
    await creditingResumes(run);
  };

/** The processes are moved to another Redis, which then becomes a replica. Only later does its address lead to the primary. */
export async function demoteRedis(run) {
  const { folder, servers, relays, note } = run;
  const home = mkdtempSync(join(folder, "demoted-"));
  cpSync(join(folder, "redis/password"), join(home, "redis/password"));
  const other = await startRedis(home);
  const admin = new Redis(other.url);
  try {
    relays.Redis.target = other.url;
    relays.Redis.cut();
    await creditingResumes(run);
    const { hostname, port, password } = new URL(servers.Redis.url);
    await admin.config("SET", "masterauth", password);
    await admin.replicaof(hostname, port);
    note("Redis is demoted, and answers READONLY");
    await isReported(run, "Redis", "read-only");
    relays.Redis.target = servers.Redis.url;
    note("new connections lead to the primary");
    await creditingResumes(run);
  } finally {
    admin.disconnect();
    await other.kill();
  }
}

/** A session keeps the setting that it began with, as one to a demoted primary keeps its server. */
export async function demotePostgres(run) {
  const { sql, note } = run;
  const setReadOnly = (value) =>
    sql(`begin read write; alter database postgres set default_transaction_read_only = ${value}; commit`);
  // A process that an earlier fault killed would not start on a read-only server.
  await run.supervisor.ready();
  await setReadOnly("on");
  await sql("select pg_terminate_backend(pid) from pg_stat_activity where application_name = $1", [
    APPLICATION_NAME,
  ]);
  note("Postgres is read-only");
  await isReported(run, "Postgres", "read-only");
  await setReadOnly("off");
  note("new connections to Postgres can write");
  await creditingResumes(run);
}

/** First with another program's data, which must stay, and then with jobs that no worker can take from a full Redis. */
export async function fillRedis(run) {
  const { redis, queues, note } = run;
  const limit = (bytes) => redis.config("SET", "maxmemory", bytes);
  const filler = "x".repeat(2 ** 20);
  const names = Array.from({ length: 33 }, (_, index) => `filler-${index}`);
  for (const name of names) await redis.set(name, filler);
  await limit("32mb");
  note("Redis is full of another program's data");
  await isReported(run, "Redis", "full");
  if ((await redis.del(names)) !== names.length) throw new Error("another program's keys were removed");
  await creditingResumes(run);

  await limit(0);
  await queues.raw.pause();
  for (const name of names) await queues.raw.add(name, { filler });
  await limit("32mb");
  // A full Redis may refuse BullMQ's own way to resume.
  await redis.hdel(queues.raw.toKey("meta"), "paused");
  note("Redis is full of jobs");
  await creditingResumes(run);
  await limit(0);
}
