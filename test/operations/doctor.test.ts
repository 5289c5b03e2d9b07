import { rmSync } from "node:fs";
import { Redis } from "ioredis";
import { expect } from "vitest";
import { scratchFolder } from "../../libs/dev/local-servers/folders.ts";
import { startRedis } from "../../libs/dev/local-servers/servers.ts";
import { checkEndpoints, checkProviders } from "../../libs/operations/health/doctor/peers.ts";
import { checkPostgres, checkRedis } from "../../libs/operations/health/doctor/servers.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { ownPostgres } from "../support/databases.ts";
import { startReceiver } from "../support/receiver.ts";
import { openContext } from "../support/services.ts";
import { startWorld } from "../support/world.ts";
import { startKeyedProvider } from "./keyed-provider.ts";

const changed = (url, parts) => Object.assign(new URL(url), parts).href;
const lines = (checks) =>
  checks.map(({ status, detail, fix }) => `${status}: ${detail} => ${fix}`).join("\n");

async function diagnose(check, world, changes) {
  const context = openContext({ env: { ...world.env, ...changes }, logs: [] });
  return lines(await check(context).finally(() => context.close()));
}

async function closedPort() {
  const receiver = await startReceiver();
  await receiver.close();
  return new URL(receiver.url).port;
}

concurrently("a sound installation passes, and its receiver is sent nothing", async () => {
  const world = await startWorld({ services: ["api"], rpc: true });
  const receiver = await startReceiver(world);
  world.pay(world.chain.random.account());
  const { code, stdout, stderr } = await world.cli("doctor");
  expect(stdout.match(/^\w+ +[A-Za-z]+/gm).map((line) => line.replace(/ +/, " "))).toEqual(
    ["Settings", "Postgres", "Redis", "Horizon", "RPC", "Endpoint"].map((subject) => `ok ${subject}`),
  );
  expect([code, stderr, receiver.requests]).toEqual([0, "", []]);
});

concurrently(
  "invalid settings are all named, without their values, and the rest is still checked",
  async () => {
    const world = await startWorld({ services: [] });
    const env = { DATABASE_URL: "mysql://u:hunter2@127.0.0.1", SECRET_KEY: "hunter2", STELLAR_NETWORK: "" };
    const { code, stdout } = await world.spawn(["doctor", "--json"], env).exited;
    expect(code).toBe(1);
    expect(stdout).not.toContain("hunter2");
    expect(JSON.parse(stdout)).toMatchObject([
      { subject: "STELLAR_NETWORK", status: "fault", fix: expect.stringContaining("pubnet") },
      { subject: "DATABASE_URL", status: "fault", fix: expect.stringContaining("postgres://") },
      { subject: "SECRET_KEY", status: "fault", fix: expect.stringContaining("openssl rand") },
      { subject: "Redis", status: "ok" },
      { subject: "Providers", status: "warning", detail: "not checked" },
      { subject: "Endpoints", status: "warning", detail: "not checked" },
    ]);
  },
);

concurrently("each fault of Postgres has its own fix", async () => {
  const world = await startWorld({ services: [] });
  const at = (parts) => ({ DATABASE_URL: changed(world.env.DATABASE_URL, parts) });
  for (const [changes, expected] of [
    [at({ port: await closedPort() }), /^fault: .*ECONNREFUSED.* => .*is running/],
    [at({ password: "wrong" }), /^fault: password authentication failed.* => Correct the credentials/],
    [at({ pathname: "/missing" }), /^fault: .*does not exist => Create the database/],
    [at({ search: "sslmode=verify-full" }), /^fault: .*does not support SSL.* => .*sslmode/],
    [at({ search: "sslrootcert=/missing.pem" }), /^fault: ENOENT.* => Correct the file/],
    [at({ search: "options=-csynchronous_commit=off" }), /^warning: can forget commits/],
    [{ DATABASE_URL: await ownPostgres({ migrated: false }) }, /^fault: .* => .*landfall migrate/],
    [{ STELLAR_NETWORK: "pubnet" }, /^fault: holds the network .* => Correct STELLAR_NETWORK/],
  ])
    expect(await diagnose(checkPostgres, world, changes)).toMatch(expected);
});

concurrently("each fault of Redis has its own fix", async () => {
  const folder = scratchFolder();
  const server = await startRedis(folder);
  const redis = new Redis(server.url);
  onTestFinished(async () => {
    redis.disconnect();
    await server.kill();
    rmSync(folder, { recursive: true });
  });
  await redis.acl("SETUSER", "blind", "on", ">secret", "~*", "&*", "+@all", "-info");
  const at = async (parts) => lines(await checkRedis(changed(server.url, parts)));
  for (const [parts, expected] of [
    [{ port: await closedPort() }, /^fault: .*ECONNREFUSED.* => .*is running/],
    [{ password: "wrong" }, /^fault: WRONGPASS.* => Correct the credentials/],
    [{ password: "" }, /^fault: NOAUTH.* => Correct the credentials/],
    [{ username: "blind", password: "secret" }, /^fault: NOPERM.* => Allow this user/],
    [{ pathname: "/999" }, /^fault: .*out of range => Correct the database number/],
  ])
    expect(await at(parts)).toMatch(expected);
  await redis.config("SET", "maxmemory-policy", "allkeys-lru");
  expect(await at({})).toMatch(/^fault: evicts keys .*allkeys-lru.* => Set maxmemory-policy to noeviction/);
});

concurrently("each fault of a provider has its own fix", async () => {
  const world = await startWorld({ services: [] });
  const { url, rpcUrl } = world.provider;
  world.pay(world.chain.random.account());
  const keyed = await startKeyedProvider(world.provider);
  const horizon = (STELLAR_HORIZON_URL) => ({ STELLAR_HORIZON_URL, REDIS_URL: "" });
  const rpc = (STELLAR_SOROBAN_RPC_URL) => ({ ...horizon(""), STELLAR_SOROBAN_RPC_URL });
  for (const [changes, faults, expected] of [
    [horizon(changed(url, { port: await closedPort() })), {}, /^fault: .*ECONNREFUSED.* => .*is running/],
    [horizon(changed(keyed.STELLAR_HORIZON_URL, { search: "" })), {}, /401 => Correct the credentials/],
    [horizon(rpcUrl), {}, /^fault: .* => Check that STELLAR_HORIZON_URL is the address of Horizon/],
    [rpc(url), {}, /^fault: .* => Check that STELLAR_SOROBAN_RPC_URL is the address of RPC/],
    [horizon(url), { passphrase: "Another network" }, /^fault: is on another network.* => .*STELLAR_NETWORK/],
    [
      horizon(url),
      { rateLimit: { perHour: 1, burst: 0 } },
      /^fault: has no requests left.* => .*REQUESTS_PER_HOUR/,
    ],
    [rpc(rpcUrl), { noClassicEvents: true }, /^warning: .* => .*EMIT_CLASSIC_EVENTS/],
  ]) {
    world.provider.faults = faults;
    expect(await diagnose(checkProviders, world, changes)).toMatch(expected);
  }
});

concurrently("each fault of an endpoint has its own fix", async () => {
  const world = await startWorld({ services: ["api"] });
  const receiver = await startReceiver(world);
  const found = (changes) => diagnose(checkEndpoints, world, changes);
  expect(await found({ WEBHOOK_ALLOW_CIDRS: "" })).toMatch(
    /^fault: .* => Add its range to WEBHOOK_ALLOW_CIDRS/,
  );
  expect(await found({ SECRET_KEY: "k".repeat(32) })).toMatch(/^fault: .*another SECRET_KEY => Restore/);
  await receiver.close();
  expect(await found({})).toMatch(/^fault: .*ECONNREFUSED.* => .*is running/);
});
