import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { promisify } from "node:util";
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import pg from "pg";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../../libs/local-servers/folders.ts";
import { startPostgres, startRedis } from "../../libs/local-servers/servers.ts";
import { Chain } from "../../libs/simulator/chain.ts";
import { apiClient } from "../support/api.ts";
import { startReceiver } from "../support/receiver.ts";
import { copyBuild } from "./build-copy.ts";
import { startFront, startRelay } from "./front.ts";
import { startFaultyProvider } from "./providers.ts";
import { Supervisor } from "./supervisor.ts";

/** Servers of its own, a simulated network with two providers, a receiver and the API. The test adds the other processes. */
export async function startCluster({ seed, patches = [], settings = {}, relayed = false }) {
  const cleanUps = [];
  onTestFinished(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });
  const owned = (resource, cleanUp) => {
    cleanUps.push(() => cleanUp(resource));
    return resource;
  };

  const folder = owned(scratchFolder(), (path) => rm(path, { recursive: true, force: true }));
  const { CLI, ServiceProcess } = await copyBuild(folder, patches);
  const servers = {
    Postgres: owned(await startPostgres(folder), (server) => server.kill()),
    Redis: owned(await startRedis(folder), (server) => server.kill()),
  };
  // Only if asked for, since a relay accepts the connections that a crashed server would refuse.
  const relays = {};
  for (const [name, { url }] of relayed ? Object.entries(servers) : [])
    relays[name] = owned(await startRelay(url), (relay) => relay.close());
  const chain = new Chain({ seed });
  const providers = {
    horizon: owned(await startFaultyProvider("Horizon", chain), (started) => started.close()),
    rpc: owned(await startFaultyProvider("RPC", chain), (started) => started.close()),
  };
  const env = {
    DATABASE_URL: (relays.Postgres ?? servers.Postgres).url,
    REDIS_URL: (relays.Redis ?? servers.Redis).url,
    STELLAR_NETWORK: chain.passphrase,
    STELLAR_HORIZON_URL: providers.horizon.url,
    STELLAR_SOROBAN_RPC_URL: providers.rpc.rpcUrl,
    API_TOKEN: "token-of-the-fault-suite",
    SECRET_KEY: "a key of the fault suite, thirty-two characters or more",
    POLL_INTERVAL_MS: "200",
    WEBHOOK_ALLOW_CIDRS: "127.0.0.0/8",
    ...settings,
  };
  const cli = (...args) => promisify(execFile)(process.execPath, [CLI, ...args], { env, cwd: folder });
  await cli("migrate");

  // The suite's own connections are cut by its faults too.
  const db = owned(new pg.Pool({ connectionString: servers.Postgres.url }), (pool) => pool.end());
  db.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  const redis = new Redis(servers.Redis.url, { maxRetriesPerRequest: null, retryStrategy: () => 100 });
  owned(redis, () => redis.disconnect()).on("error", () => {});

  const startedAt = Date.now();
  const timeline = [];
  const note = (text) =>
    timeline.push(`${((Date.now() - startedAt) / 1000).toFixed(1).padStart(6)} s  ${text}`);
  const supervisor = new Supervisor((service) => new ServiceProcess(service, env), note);
  owned(supervisor, () => supervisor.close("SIGKILL"));
  supervisor.add("api");
  await supervisor.ready();
  const api = apiClient(() => supervisor.running("api")[0].url, env.API_TOKEN);
  const { url } = owned(await startFront(() => supervisor.running("api")[0]?.url), (front) => front.close());
  const receiver = await startReceiver({ api });

  const sql = async (text, values) => (await db.query(text, values)).rows;
  const [{ uid }] = await sql("select uid from installation");
  const openQueue = (name) =>
    owned(new Queue(name, { connection: redis, prefix: `landfall-${uid}` }), (queue) => queue.close()).on(
      "error",
      () => {},
    );
  return {
    folder,
    servers,
    relays,
    queues: { raw: openQueue("raw"), attributed: openQueue("attributed") },
    chain,
    providers,
    env,
    cli,
    url,
    db,
    sql,
    redis,
    supervisor,
    api,
    receiver,
    timeline,
    note,
    owned,
  };
}
