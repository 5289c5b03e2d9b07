import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer as createTlsServer } from "node:tls";
import { Redis } from "ioredis";
import { expect } from "vitest";
import { postgresAccount } from "../../libs/local-servers/account.ts";
import { scratchFolder } from "../../libs/local-servers/folders.ts";
import { installers } from "../../libs/local-servers/install.ts";
import { freePort, startPostgres, startRedis } from "../../libs/local-servers/servers.ts";
import { createLogger } from "../../libs/runtime/logger.ts";
import { KeyMarket } from "../../libs/simulator/creator-keys.ts";
import { depositTraffic } from "../../libs/simulator/traffic.ts";
import { inTransaction, openDatabase } from "../../libs/store/database.ts";
import { apiClient } from "../support/api.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { ownPostgres } from "../support/databases.ts";
import { startReceiver } from "../support/receiver.ts";
import { execute } from "../support/template.ts";
import { comparable, creditsIn, recorded, truthOf } from "../support/truth.ts";
import { eventually, startWorld } from "../support/world.ts";
import { launch } from "./tools.ts";

const PASSWORD = "p@ss/w:rd#100%";
const password = encodeURIComponent(PASSWORD);
const changed = (url, parts) => Object.assign(new URL(url), parts).href;

function ownFolder() {
  const folder = scratchFolder();
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** conda-forge has no build, so this comes from apt or Homebrew, as a missing Postgres would. */
function pgBouncerProgram() {
  const find = () =>
    ["pgbouncer", "/usr/sbin/pgbouncer"].find((program) => spawnSync(program, ["--version"]).status === 0);
  for (const install of installers.slice(1))
    if (!find()) install({ name: "pgbouncer", minimumMajor: 1, formula: "pgbouncer" });
  return find() ?? expect.fail("PgBouncer is needed. Put it on PATH.");
}
const PGBOUNCER = pgBouncerProgram();

/** A self-signed certificate for localhost, which is therefore its own authority. */
function certify(folder) {
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "pipe" });
  const { uid = -1, gid = -1 } = postgresAccount();
  for (const path of [cert, key]) fs.chownSync(path, uid, gid);
  return { cert, key };
}

/** Servers that accept nothing but TLS, with a password full of a URL's own punctuation. */
async function startTlsServers() {
  const folder = ownFolder();
  const { cert, key } = certify(folder);
  const [postgres, redis] = [await startPostgres(folder), await startRedis(folder)];
  onTestFinished(() => Promise.all([postgres.kill(), redis.kill()]));

  const tls = `ssl=on\nssl_cert_file='${cert}'\nssl_key_file='${key}'\n`;
  await execute(postgres.url, `alter role landfall password '${PASSWORD}'`);
  await postgres.stop();
  fs.appendFileSync(join(folder, "postgres/data/postgresql.conf"), tls);
  fs.writeFileSync(join(folder, "postgres/data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 scram-sha-256\n");
  await postgres.start();

  const port = await freePort();
  const admin = new Redis(redis.url);
  await admin.acl("SETUSER", "landfall", "on", `>${PASSWORD}`, "~*", "&*", "+@all");
  const settings = { "tls-cert-file": cert, "tls-key-file": key, "tls-auth-clients": "no", "tls-port": port };
  await admin.config("SET", ...Object.entries({ ...settings, port: 0 }).flat());
  admin.disconnect();
  return {
    DATABASE_URL: changed(postgres.url, { hostname: "localhost", password, search: "sslmode=verify-full" }),
    REDIS_URL: `rediss://landfall:${password}@localhost:${port}`,
    NODE_EXTRA_CA_CERTS: cert,
  };
}

/** Fewer server connections than one process has clients, and no session state left from one transaction to the next. */
async function startPgBouncer(databaseUrl) {
  const { port: serverPort, username, password } = new URL(databaseUrl);
  const folder = ownFolder();
  const port = await freePort();
  const settings = {
    listen_addr: "127.0.0.1",
    listen_port: port,
    unix_socket_dir: "",
    auth_type: "scram-sha-256",
    auth_file: join(folder, "users.txt"),
    pool_mode: "transaction",
    default_pool_size: 4,
    server_round_robin: 1,
    server_reset_query: "discard all",
    server_reset_query_always: 1,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}\n`);
  const config = join(folder, "pgbouncer.ini");
  fs.writeFileSync(
    config,
    `[databases]\n* = host=127.0.0.1 port=${serverPort}\n[pgbouncer]\n${lines.join("")}`,
  );
  fs.writeFileSync(settings.auth_file, `"${username}" "${password}"\n`);
  const bouncer = launch(PGBOUNCER, [config], { ...postgresAccount(), cwd: "/" });
  onTestFinished(() => bouncer.stop());
  await eventually(() => bouncer.output).toContain("process up");
  return changed(databaseUrl, { port });
}

concurrently(
  "deposits arrive over TLS with passwords, and doctor explains each way to get that wrong",
  async () => {
    const env = await startTlsServers();
    const world = await startWorld({ services: [] });
    expect(await world.spawn(["migrate"], env).exited).toMatchObject({ code: 0, stderr: "" });
    const run = world.spawn(["run"], env);
    await eventually(() => run.stdout, 60_000).toContain('"msg":"ready"');
    const api = apiClient(() => /"url":"([^"]+)"/.exec(run.stdout)[1], world.env.API_TOKEN);
    const receiver = await startReceiver({ api });
    const account = world.chain.random.account();
    await api.must("POST", "/v1/wallets", { account, start_ledger: world.chain.firstLedger });
    world.pay(account);
    await eventually(() => receiver.events()).toHaveLength(1);
    const { code, stdout, stderr } = await run.kill();
    expect([code, stderr]).toEqual([0, ""]);
    for (const secret of [PASSWORD, password]) expect(stdout).not.toContain(secret);

    const both = (change) => ({ DATABASE_URL: change(env.DATABASE_URL), REDIS_URL: change(env.REDIS_URL) });
    const ownAuthority = `${env.DATABASE_URL}&sslrootcert=${env.NODE_EXTRA_CA_CERTS}`;
    for (const [changes, ...fixes] of [
      [{}, null, null],
      [{ NODE_EXTRA_CA_CERTS: undefined }, /NODE_EXTRA_CA_CERTS/, /NODE_EXTRA_CA_CERTS/],
      [{ NODE_EXTRA_CA_CERTS: undefined, DATABASE_URL: ownAuthority }, null, /NODE_EXTRA_CA_CERTS/],
      [both((url) => url.replace("localhost", "127.0.0.1")), /host name/, /host name/],
      [both((url) => url.replace("rediss:", "redis:").replace(/\?.*/, "")), /sslmode=/, /rediss:\/\//],
      [both((url) => changed(url, { password: "wrong" })), /credentials/, /credentials/],
    ]) {
      const checks = JSON.parse(
        (await world.spawn(["doctor", "--json"], { ...env, ...changes }).exited).stdout,
      );
      expect(checks.slice(1, 3), JSON.stringify(checks)).toMatchObject(
        fixes.map((fix) => ({ fix: fix && expect.stringMatching(fix) })),
      );
    }
  },
);

concurrently("Redis is reached behind a TLS front that routes by host name", async () => {
  const world = await startWorld({ services: [] });
  const { cert, key } = certify(ownFolder());
  const front = createTlsServer({ cert: fs.readFileSync(cert), key: fs.readFileSync(key) }, (socket) => {
    if (socket.servername !== "localhost") return void socket.destroy();
    pipeline(socket, connect(Number(new URL(world.env.REDIS_URL).port), "127.0.0.1"), socket, () => {});
  });
  await once(front.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void front.close());
  const REDIS_URL = changed(world.env.REDIS_URL, {
    protocol: "rediss",
    host: `localhost:${front.address().port}`,
  });
  world.spawn(["run", "attributor"], { REDIS_URL, NODE_EXTRA_CA_CERTS: cert });
  await world.start(["api", "poller", "store-writer"]);
  const wallet = await world.addWallet();
  world.pay(wallet);
  await eventually(() => world.deposits(wallet), 60_000).toHaveLength(1);
});

concurrently(
  "long transactions outlast the deadline through PgBouncer, even when they fill its pool",
  async () => {
    const lasting = async (count) => {
      const db = openDatabase(await startPgBouncer(await ownPostgres()), createLogger("silent"));
      const sleep = (client) => client.query("select pg_sleep(20)");
      const calls = Array.from({ length: count }, () => inTransaction(db, (tx) => sleep(tx.$client)));
      await Promise.all(count === 1 ? [...calls, sleep(db.$client)] : calls).finally(() => db.$client.end());
    };
    await expect(Promise.all([lasting(1), lasting(4)])).resolves.toHaveLength(2);
  },
);

concurrently("everything works through PgBouncer in transaction mode", async () => {
  const world = await startWorld({ services: [], migrated: false, rpc: true });
  const { chain, api } = world;
  // The world's own connection stays direct.
  world.env.DATABASE_URL = await startPgBouncer(world.env.DATABASE_URL);

  // Holding back the first statement that creates anything makes the migrations overlap.
  const holder = await world.context.db.$client.connect();
  await holder.query("begin; create schema drizzle");
  const migrations = Promise.all([1, 2, 3].map(() => world.cli("migrate")));
  const blocked =
    "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
  await eventually(() => world.sql(blocked), 60_000)
    .toHaveLength(3)
    .finally(() => holder.release(true));
  expect(await migrations).toMatchObject(Array(3).fill({ code: 0, stderr: "" }));

  await world.start();
  await world.start();
  const receiver = await startReceiver(world, { events: ["deposit.credited"] });
  const assets = ["native", `USDC:${chain.random.account()}`];
  const wallet = await world.addWallet({ assets });
  const customers = Array.from({ length: 200 }, (_, n) => ({ customerRef: `c${n}`, muxedId: BigInt(n + 1) }));
  // Twice, since the second would meet the first one's temporary table if that outlived its transaction.
  for (const half of [customers.slice(0, 100), customers.slice(100)]) {
    const csv = [
      "customer_ref,muxed_id",
      ...half.map(({ customerRef, muxedId }) => `${customerRef},${muxedId}`),
    ];
    const answer = await api.post(`/v1/wallets/${wallet}/addresses/import`, csv.join("\n"));
    expect(answer.body).toMatchObject({ added: 100 });
  }

  const contract = await world.addContract();
  const market = new KeyMarket(chain.random, { contract, creators: 3, traders: 5 });
  for (let ledger = 0; ledger < 5; ledger++) {
    chain.close(Array.from({ length: 10 }, () => market.next()));
    chain.close(
      Array.from({ length: 40 }, () => depositTraffic(chain.random, { wallet, customers, assets })),
    );
    await world.caughtUp(wallet, contract);
  }
  expect(await api.all(`/v1/contracts/${contract}/activity?type=KEY_BOUGHT`)).not.toHaveLength(0);
  const truth = await truthOf(world, wallet);
  expect(await recorded(world, wallet)).toEqual(truth);
  expect(creditsIn(truth).length).toBeGreaterThan(50);
  const credits = (events) =>
    comparable(events.filter(({ type }) => type === "deposit.credited").map(({ data }) => data));
  await eventually(() => credits(receiver.events())).toEqual(creditsIn(truth));
  expect(credits(await api.all("/v1/events?limit=50"))).toEqual(creditsIn(truth));

  for (const command of [["doctor"], ["reconcile", "--wallet", wallet], ["deposits", "export"]])
    expect(await world.cli(...command)).toMatchObject({ code: 0 });
  expect(world.logs.filter(({ level }) => level !== "info")).toEqual([]);
});
