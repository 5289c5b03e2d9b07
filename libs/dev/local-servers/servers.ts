import { spawnSync } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { totalmem } from "node:os";
import { join, resolve } from "node:path";
import { type Account, isRoot, postgresAccount } from "./account.ts";
import { createFolder } from "./folders.ts";
import { postgresProgram, redisProgram } from "./programs.ts";
import { type LocalServer, SERVER_ENV, supervise } from "./supervise.ts";

export type { LocalServer };

const HOST = "127.0.0.1";

/** Ingest slows once the indexes outgrow this. Postgres takes the memory only as it fills. */
const BUFFER_MEGABYTES = Math.min(
  2048,
  Math.ceil(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / 8 / 2 ** 20),
);

const POSTGRES_SETTINGS = [
  `listen_addresses=${HOST}`,
  "unix_socket_directories=",
  "fsync=on",
  "synchronous_commit=on",
  "full_page_writes=on",
  `shared_buffers=${BUFFER_MEGABYTES}MB`,
  "max_wal_size=4GB",
  "max_connections=300",
];

// Everything in Redis can be rebuilt from Postgres, but BullMQ breaks if single keys are evicted.
const REDIS_SETTINGS = [
  `bind ${HOST}`,
  'save ""',
  "appendonly no",
  "maxmemory-policy noeviction",
  "databases 256",
];

/** Starts a private Postgres in `folder`/postgres, or resumes the one there. */
export async function startPostgres(folder: string): Promise<LocalServer> {
  const program = postgresProgram("postgres");
  const home = createFolder(resolve(folder, "postgres"));
  const data = join(home, "data");
  // Postgres must run as the owner of its data, whichever account would be chosen today.
  const existing = isRoot ? fs.statSync(data, { throwIfNoEntry: false }) : undefined;
  const account = existing ? { uid: existing.uid | 0, gid: existing.gid | 0 } : postgresAccount();
  const port = await freePort();
  return supervise({
    name: "Postgres",
    folder: home,
    url: `postgres://landfall:${password(home)}@${HOST}:${port}/postgres`,
    account,
    // Like a crash this skips the checkpoint and forces recovery; unlike SIGKILL it ends the backends too.
    crashSignal: "SIGQUIT",
    prepare(): string[] {
      if (!fs.existsSync(data)) createCluster(home, account);
      return [
        program,
        "-D",
        data,
        "-p",
        `${port}`,
        ...POSTGRES_SETTINGS.flatMap((setting) => ["-c", setting]),
      ];
    },
  });
}

/** Starts a private Redis in `folder`/redis. It is empty after every start. */
export async function startRedis(folder: string): Promise<LocalServer> {
  const program = redisProgram();
  const home = createFolder(resolve(folder, "redis"));
  const port = await freePort();
  return supervise({
    name: "Redis",
    folder: home,
    url: `redis://:${password(home)}@${HOST}:${port}`,
    account: {},
    crashSignal: "SIGKILL",
    prepare(): string[] {
      const config = join(home, "redis.conf");
      const lines = [...REDIS_SETTINGS, `port ${port}`, `requirepass ${password(home)}`];
      fs.writeFileSync(config, `${lines.join("\n")}\n`, { mode: 0o600 });
      return [program, config, "--dir", home];
    },
  });
}

/** The cluster is renamed into place, so an interrupted initdb is never taken for data. */
function createCluster(home: string, account: Account): void {
  const staging = fs.mkdtempSync(join(home, "initdb-"));
  const passwordFile = join(home, "password");
  for (const path of [staging, passwordFile]) fs.chownSync(path, account.uid ?? -1, account.gid ?? -1);
  const options = ["--username=landfall", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"];
  const { status, stderr, error } = spawnSync(
    postgresProgram("initdb"),
    ["-D", staging, `--pwfile=${passwordFile}`, ...options],
    { ...account, cwd: "/", env: SERVER_ENV, encoding: "utf8" },
  );
  if (status !== 0) {
    fs.rmSync(staging, { recursive: true, force: true });
    throw new Error(`Postgres could not create its data in ${home}:\n${error?.message ?? stderr}`);
  }
  fs.renameSync(staging, join(home, "data"));
}

/** Other users of the machine can reach loopback, so every server has a password. */
function password(home: string): string {
  const path = join(home, "password");
  if (!fs.existsSync(path)) {
    fs.writeFileSync(path, randomBytes(24).toString("hex"), { mode: 0o600, flag: "wx", flush: true });
  }
  return fs.readFileSync(path, "utf8").trim();
}

/** Below the range that the system hands out, where any connection could take it before the server is up. */
export async function freePort(): Promise<number> {
  const port = randomInt(10_000, 32_000);
  const probe = createServer().listen(port, HOST);
  try {
    await once(probe, "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(probe.close(), "close");
  return port;
}
