import { expect } from "vitest";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import { ANY_KEY, startKeyedProvider } from "./keyed-provider.ts";

async function startKeyedWorld(setting) {
  const world = await startWorld({ services: [], env: { LOG_LEVEL: "trace" } });
  const keyed = await startKeyedProvider(world.provider);
  Object.assign(world.env, { STELLAR_HORIZON_URL: "", [setting]: keyed[setting] });
  await world.start();
  const wallet = await world.addWallet();
  world.pay(wallet);
  await world.caughtUp(wallet);
  return { world, keyed, wallet };
}

/** The lines that hold a key, in everything that Landfall shows or keeps. */
async function leaks(world, printed) {
  const tables = await world.sql("select tablename from pg_tables where schemaname = 'public'");
  const shown = { logs: world.logs, printed };
  for (const path of ["/health/ready", "/health/indexer", "/metrics", "/v1/dead-letters", "/v1/audit"]) {
    const { status, body } = await world.api.get(path);
    expect([200, 503], path).toContain(status);
    shown[path] = body;
  }
  for (const { tablename } of tables)
    shown[tablename] = await world.sql(`select each::text from ${tablename} each`);
  shown.redisKeys = await world.redis.keys("*");
  for (const [name, queue] of Object.entries(world.context.queues.byName))
    shown[name] = await queue.getJobs();
  return Object.entries(shown).flatMap(([output, value]) =>
    JSON.stringify(value, null, 1)
      .split("\n")
      .filter((line) => ANY_KEY.test(line))
      .map((line) => `${output}: ${line.trim()}`),
  );
}

for (const setting of ["STELLAR_HORIZON_URL", "STELLAR_SOROBAN_RPC_URL"]) {
  concurrently(`keys in ${setting} reach the provider whole, and nothing else`, async () => {
    const { world, keyed, wallet } = await startKeyedWorld(setting);
    expect(await world.deposits(wallet)).toHaveLength(1);
    const reconcile = ["reconcile", "--wallet", wallet, "--provider", keyed[setting], "--repair"];
    const printed = [await world.cli(...reconcile)];
    expect(printed).toMatchObject([{ code: 0 }]);
    expect(await world.api.all("/v1/audit")).toContainEqual(
      expect.objectContaining({ action: "reconcile.repair" }),
    );

    if (setting === "STELLAR_HORIZON_URL") {
      world.provider.faults.mangle = (record) => ({ ...record, amount: "plenty" });
      world.pay(wallet);
      await eventually(() => world.sql("select from dead_letters")).toHaveLength(1);
    }
    keyed.answer = (request, response) => response.writeHead(403).end(`${request.url} has expired`);
    await eventually(() => JSON.stringify(world.logs)).toContain("answered 403");
    printed.push(...(await Promise.all([world.cli("doctor"), world.cli("status")])));
    expect(printed[1].stdout).toContain("answered 403");

    expect(keyed.unkeyed).toEqual([]);
    expect(await leaks(world, printed)).toEqual([]);
  });
}

concurrently("a key that RPC quotes in its refusal goes no further", async () => {
  const { world, keyed } = await startKeyedWorld("STELLAR_SOROBAN_RPC_URL");
  keyed.answer = ({ url }, response) => {
    const message = `no credit left for ${url} (key ${new URLSearchParams(url.split("?")[1]).get("apikey")})`;
    response.end(JSON.stringify({ jsonrpc: "2.0", id: 1, error: { code: -32005, message } }));
  };
  await eventually(() => JSON.stringify(world.logs)).toContain("no credit left");
  expect(await leaks(world, await world.cli("doctor"))).toEqual([]);
});
