import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { SIMULATED_PASSPHRASE } from "../../libs/dev/simulator/chain.ts";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { apiClient } from "../support/api.ts";
import { ownPostgres, ownRedis } from "../support/databases.ts";
import { eventually } from "../support/eventually.ts";
import { startReceiver } from "../support/receiver.ts";
import { composeContainers, execute, kubernetesContainers, start } from "./containers.ts";
import { buildImage } from "./image.ts";
import {
  alertRules,
  COMPOSE_SECRETS,
  composeConfig,
  dashboardQueries,
  kustomize,
  ofKind,
} from "./rendered.ts";
import { read, run } from "./tools.ts";

const SHUTDOWN_SECONDS = /SHUTDOWN_DEADLINE_MS = (\d+)_000/.exec(read("services/cli/commands/run.ts"))[1];
const SETTINGS = { STELLAR_NETWORK: SIMULATED_PASSPHRASE, WEBHOOK_ALLOW_CIDRS: "127.0.0.0/8" };
const { API_TOKEN, SECRET_KEY } = COMPOSE_SECRETS;

const folder = mkdtempSync(join(tmpdir(), "landfall-image-"));
let image: Awaited<ReturnType<typeof buildImage>>;
beforeAll(async () => {
  image = await buildImage(folder);
});
afterAll(() => rmSync(folder, { recursive: true }));

function expectLeastSecretsAndEnoughGrace(containers) {
  const holders = (name) =>
    Object.keys(containers)
      .filter((each) => containers[each].env[name])
      .sort();
  expect(holders("API_TOKEN")).toEqual(["api"]);
  expect(holders("SECRET_KEY")).toEqual(["api", "webhook-dispatch"]);
  for (const name of ["STELLAR_HORIZON_URL", "STELLAR_SOROBAN_RPC_URL"])
    expect(holders(name)).toEqual(["api", "poller", "verifier"]);
  expect(Object.keys(containers.migrate.env)).toEqual(["DATABASE_URL"]);
  for (const name of SERVICE_NAMES) expect(containers[name].graceSeconds).toBeGreaterThan(+SHUTDOWN_SECONDS);
}

/** Resolves with what `landfall simulate` prints. */
async function startSimulator() {
  const config = await composeConfig({ ...COMPOSE_SECRETS, ...SETTINGS }, "--profile", "simulator");
  const simulator = await start(composeContainers(config, {}, image).simulator);
  await simulator.until("isReady");
  const printed = Object.fromEntries(
    [...simulator.process.output.matchAll(/^(\w+) +(.+)$/gm)].map(([, name, value]) => [name, value]),
  );
  expect(printed).toMatchObject({ passphrase: SIMULATED_PASSPHRASE, horizon_url: simulator.url });
  const [{ target }] = config.services.simulator.volumes;
  expect(existsSync(join(image.root, target, "simulator-ledgers"))).toBe(true);
  return printed;
}

/** Sets up the simulator's wallet, paused until it has its customers, and resolves with a receiver. */
async function watch({ url }, { wallet, muxed_ids }) {
  const api = apiClient(() => url, API_TOKEN);
  const receiver = await startReceiver({ api });
  await api.must("POST", "/v1/wallets", { account: wallet, start_ledger: "earliest", paused: true });
  for (const id of muxed_ids.split(" "))
    await api.must("POST", `/v1/wallets/${wallet}/addresses`, { customer_ref: `c${id}`, muxed_id: id });
  await api.must("PATCH", `/v1/wallets/${wallet}`, { paused: false });
  return receiver;
}

const expectCredit = (receiver) =>
  eventually(() => receiver.events("deposit.credited").length, 60_000).toBeGreaterThan(0);

async function expectCleanStop(running) {
  const codes = await Promise.all(running.map(({ process }) => process.stop("SIGTERM")));
  expect(codes).toEqual(running.map(() => 0));
}

async function expectMonitoredMetrics(running) {
  const pages = await Promise.all(running.map(async ({ url }) => (await fetch(`${url}/metrics`)).text()));
  const text = pages.join("");
  const declared = [...text.matchAll(/^# TYPE (\w+) (\w+)/gm)];
  const exposed = declared.flatMap(([, name, type]) =>
    type === "histogram" ? ["bucket", "sum", "count"].map((part) => `${name}_${part}`) : name,
  );
  const queries = [...alertRules.map(({ expr }) => expr), ...dashboardQueries].join("\n");
  // A label's value, such as the finding process_stuck, is no metric.
  const queried = queries.replace(/"[^"\n]*"/g, "").match(/\b(landfall|process)_\w+/g);
  expect(exposed).toEqual(expect.arrayContaining([...new Set(queried)]));
  const groupedBy = [...queries.matchAll(/by \((.+?)\)/g)].flatMap(([, labels]) => labels.split(", "));
  for (const label of new Set(groupedBy)) expect(text).toMatch(new RegExp(`[{,]${label}="`));
  const documented = read("docs/monitoring.md").match(/(?<=^\| `)landfall_\w+/gm);
  const ours = new Set(declared.map(([, name]) => name).filter((name) => name.startsWith("landfall_")));
  expect(documented.sort()).toEqual([...ours].sort());
}

test("the image holds the package without its build tools, for Node 24 and a user other than root", async () => {
  expect(image).toMatchObject({ base: "node:24-slim", user: "1000:1000", port: image.env.PORT });
  expect(await run("node", ["--version"], { env: image.env })).toMatch(/^v24\./);
  const holds = (path) => existsSync(join(image.cwd, path));
  const packed = JSON.parse(read("package.json")).files.map((path) => path.replace(/\*.*/, ""));
  expect(packed.filter((path) => !holds(path))).toEqual([]);
  expect(["libs", "node_modules/typescript", "node_modules/vitest"].filter(holds)).toEqual([]);
});

test("the pods wait for the migration and credit a deposit, and KEDA's triggers see each backlog", async () => {
  const network = await startSimulator();
  const { url: REDIS_URL } = await ownRedis();
  const DATABASE_URL = await ownPostgres({ migrated: false });
  const objects = await kustomize("k8s/overlays/keda");
  Object.assign(ofKind(objects, "ConfigMap")[0].data, SETTINGS);
  const providers = { STELLAR_HORIZON_URL: network.horizon_url, STELLAR_SOROBAN_RPC_URL: network.rpc_url };
  const secret = { DATABASE_URL, REDIS_URL, API_TOKEN, SECRET_KEY, ...providers };
  const pods = kubernetesContainers(objects, secret, image);
  expectLeastSecretsAndEnoughGrace(pods);

  const running = await Promise.all([pods.api, pods.poller, pods.verifier].map(start));
  for (const pod of running) {
    await pod.until("isLive");
    expect(await pod.probe("isReady")).toBe(false);
    await eventually(() => pod.process.output).toMatch("needs migrating");
  }
  await execute(pods.migrate);
  for (const pod of running) await pod.until("isReady");
  const receiver = await watch(running[0], network);

  const postgres = new pg.Client(DATABASE_URL);
  await postgres.connect();
  onTestFinished(() => postgres.end());
  const [service] = ofKind(objects, "Service");
  const measure = async ({ type, metadata }) => {
    if (type === "postgresql") return +(await postgres.query(metadata.query)).rows[0].count;
    const { host, pathname } = new URL(metadata.url);
    expect(host).toBe(`${service.metadata.name}.${service.metadata.namespace}.svc`);
    const lines = (await (await fetch(running[0].url + pathname)).text()).split("\n");
    return Number(lines.find((line) => line.startsWith(`${metadata.valueLocation} `)).split(" ")[1]);
  };
  // The workers start in the pipeline's order, so that work piles up before each in turn.
  for (const { spec } of ofKind(objects, "ScaledObject")) {
    await eventually(() => measure(spec.triggers[0]), 60_000).toBeGreaterThan(0);
    running.push(await start(pods[spec.scaleTargetRef.name]));
    await running.at(-1).until("isReady");
    await eventually(() => measure(spec.triggers[0]), 60_000).toBe(0);
  }
  await expectCredit(receiver);
  await expectMonitoredMetrics(running);
  await expectCleanStop(running);
});

test("Compose's services, with the simulator and a second store-writer, credit a deposit", async () => {
  const network = await startSimulator();
  const providers = {
    STELLAR_HORIZON_URL: "http://simulator:8080",
    STELLAR_SOROBAN_RPC_URL: "http://simulator:8080/rpc",
  };
  const addresses = {
    "postgres://landfall:postgres-password@postgres:5432/landfall": await ownPostgres({ migrated: false }),
    "redis://:redis-password@redis:6379": (await ownRedis()).url,
    [providers.STELLAR_HORIZON_URL]: network.horizon_url,
    [providers.STELLAR_SOROBAN_RPC_URL]: network.rpc_url,
  };
  const config = await composeConfig({ ...COMPOSE_SECRETS, ...SETTINGS, ...providers });
  const containers = composeContainers(config, addresses, image);
  expectLeastSecretsAndEnoughGrace(containers);

  const api = await start(containers.api);
  await eventually(() => api.process.output, 60_000).toMatch("needs migrating");
  expect(await api.probe("isReady")).toBe(false);
  await execute(containers.migrate);
  const others = [...SERVICE_NAMES.filter((name) => name !== "api"), "store-writer"];
  const running = [api, ...(await Promise.all(others.map((name) => start(containers[name]))))];
  for (const service of running) await service.until("isReady");
  await expectCredit(await watch(api, network));
  expect(await execute(containers.api, ["status"])).toContain(network.wallet.slice(0, 4));
  await expectCleanStop(running);
});
