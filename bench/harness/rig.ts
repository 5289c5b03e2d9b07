import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { Redis } from "ioredis";
import pg from "pg";
import { ProcessContext } from "../../app/context.ts";
import { SIMULATED_PASSPHRASE } from "../../libs/dev/simulator/chain.ts";
import { cursorLedgerOf } from "../../libs/domain/ranges/progress.ts";
import type { Operator } from "../../libs/operations/context.ts";
import { type Environment, loadSettings } from "../../libs/platform/config/settings.ts";
import { createLogger } from "../../libs/platform/log/logger.ts";
import { pause } from "../../libs/platform/loop/loop.ts";
import { migrate } from "../../libs/store/db/migrations.ts";
import { bindNetwork } from "../../libs/store/history/installation.ts";
import { findStream } from "../../libs/store/streams/streams.ts";
import { cpuMs } from "./cpu.ts";
import { ServiceProcess } from "./service-process.ts";

export interface Servers {
  postgresUrl: string;
  redisUrl: string;
}

export const INGEST_SERVICES = ["poller", "attributor", "store-writer"];

const GIVE_UP_MS = 30 * 60_000;

export async function until(
  what: string,
  isDone: () => Promise<boolean> | boolean,
  everyMs = 25,
): Promise<void> {
  for (const deadline = Date.now() + GIVE_UP_MS; !(await isDone()); await pause(everyMs)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
  }
}

/** An empty, migrated installation, whose services run as separate processes. */
export class Rig {
  readonly context: ProcessContext;
  readonly operator: Operator;
  readonly processes: ServiceProcess[] = [];
  #serverPids: Record<string, number> = {};

  private constructor(readonly environment: Environment) {
    this.context = new ProcessContext(loadSettings(environment, []), createLogger("error"));
    this.operator = { context: this.context, actor: "bench", role: "admin" };
  }

  /** Runs a scenario on a new rig, and removes all of it afterwards. */
  static async with<Result>(
    servers: Servers,
    settings: Environment,
    scenario: (rig: Rig) => Promise<Result>,
  ): Promise<Result> {
    const name = `bench_${randomBytes(4).toString("hex")}`;
    const admin = new pg.Pool({ connectionString: servers.postgresUrl });
    const redis = new Redis(servers.redisUrl);
    await admin.query(`create database ${name}`);
    await redis.flushdb();
    const rig = new Rig({
      DATABASE_URL: new URL(`/${name}`, servers.postgresUrl).href,
      REDIS_URL: servers.redisUrl,
      STELLAR_NETWORK: SIMULATED_PASSPHRASE,
      API_TOKEN: randomBytes(16).toString("hex"),
      SECRET_KEY: randomBytes(16).toString("hex"),
      WEBHOOK_ALLOW_CIDRS: "127.0.0.0/8",
      ...settings,
    });
    try {
      await migrate(rig.context.db);
      await bindNetwork(rig.context.db, SIMULATED_PASSPHRASE);
      const folder = (await admin.query("show data_directory")).rows[0].data_directory;
      rig.#serverPids = {
        Postgres: Number.parseInt(readFileSync(`${folder}/postmaster.pid`, "utf8"), 10),
        Redis: Number(/process_id:(\d+)/.exec(await redis.info("server"))?.[1]),
      };
      return await scenario(rig);
    } finally {
      await rig.stopServices();
      await rig.context.close();
      await admin.query(`drop database ${name} with (force)`);
      await Promise.all([admin.end(), redis.quit()]);
    }
  }

  /** Returns their URLs. */
  start(names: string[], settings: Environment = {}): Promise<string[]> {
    const started = names.map((name) => new ServiceProcess(name, { ...this.environment, ...settings }));
    this.processes.push(...started);
    return Promise.all(started.map(({ ready }) => ready));
  }

  async stopServices(): Promise<void> {
    await Promise.all(this.processes.splice(0).map((service) => service.stop()));
  }

  async sql<Row extends pg.QueryResultRow>(text: string, values?: unknown[]): Promise<Row[]> {
    return (await this.context.db.$client.query<Row>(text, values)).rows;
  }

  /** Stops the run if a count is wrong: a fast wrong answer is no result. */
  async expectRows(from: string, expected: number): Promise<void> {
    const [row] = await this.sql(`select count(*)::int from ${from}`);
    if (row?.count !== expected)
      throw new Error(`expected ${expected} rows from ${from}, found ${row?.count}`);
  }

  /** So that each contestant starts with fresh statistics and no writes owed to the disk. */
  async vacuum(): Promise<void> {
    await this.sql("vacuum analyze");
    await this.sql("checkpoint");
  }

  untilCursorAt(address: string, ledger: number): Promise<void> {
    return until(
      "the cursor",
      async () => {
        const stream = await findStream(this.context.db, address);
        return stream !== undefined && cursorLedgerOf(stream) >= ledger;
      },
      50,
    );
  }

  /** Times some work, with the processor time that each service and server spent on it. */
  async measure(work: () => Promise<unknown>): Promise<{ seconds: number; cpuMs: Record<string, number> }> {
    const pids = [
      ...this.processes.map(({ name, child }) => [name, child.pid] as const),
      ...Object.entries(this.#serverPids),
    ];
    const before = pids.map(([, pid]) => cpuMs(pid));
    const startedAt = performance.now();
    await work();
    const seconds = (performance.now() - startedAt) / 1000;
    return {
      seconds,
      cpuMs: Object.fromEntries(pids.map(([name, pid], at) => [name, cpuMs(pid) - (before[at] ?? 0)])),
    };
  }
}
