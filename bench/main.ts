import { rmSync } from "node:fs";
import { cpus } from "node:os";
import { Argument, Command } from "commander";
import { Redis } from "ioredis";
import { scratchFolder } from "../libs/dev/local-servers/folders.ts";
import { startPostgres, startRedis } from "../libs/dev/local-servers/servers.ts";
import type { Servers } from "./harness/rig.ts";
import { backfill } from "./scenarios/backfill.ts";
import { delivered } from "./scenarios/delivered.ts";
import { deposits } from "./scenarios/deposits.ts";
import { large } from "./scenarios/large.ts";
import { scaling } from "./scenarios/scaling.ts";
import { idle, soak } from "./scenarios/soak.ts";
import { sources } from "./scenarios/sources.ts";
import { tip } from "./scenarios/tip.ts";
import { trades } from "./scenarios/trades.ts";
import { webhooks } from "./scenarios/webhooks.ts";

type Scenario = (servers: Servers, size?: number) => Promise<void>;

const USUAL: Record<string, Scenario> = {
  deposits,
  delivered,
  sources,
  webhooks,
  trades,
  backfill,
  tip,
  scaling,
  idle,
};
/** These take a quarter of an hour each, so they run only by name. */
const SCENARIOS: Record<string, Scenario> = { ...USUAL, large, soak };

const command = new Command("npm run bench --")
  .addArgument(
    new Argument("[scenario...]", "all but large and soak when none is named").choices(
      Object.keys(SCENARIOS),
    ),
  )
  .option("--size <number>", "instead of the scenario's own size", Number)
  .parse();

console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.versions.node}`);
const folder = scratchFolder();
const [postgres, redis] = [await startPostgres(folder), await startRedis(folder)];
try {
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    if (command.args.length > 0 ? !command.args.includes(name) : !(name in USUAL)) continue;
    console.log();
    await scenario({ postgresUrl: postgres.url, redisUrl: redis.url }, command.opts().size);
  }
  const client = new Redis(redis.url);
  const peak = /used_memory_peak_human:(\S+)/.exec(await client.info("memory"))?.[1];
  console.log(`\nRedis held at most ${peak}B`);
  client.disconnect();
} finally {
  await Promise.all([postgres.kill(), redis.kill()]);
  rmSync(folder, { recursive: true, force: true });
}
