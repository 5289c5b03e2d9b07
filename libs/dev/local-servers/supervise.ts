import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Account } from "./account.ts";
import { lockHolder, releaseLock, takeLock } from "./lock.ts";

export type LocalServer = {
  url: string;
  stop(): Promise<void>;
  /** Ends the server abruptly, as a crash would. */
  kill(): Promise<void>;
  /** Starts it again, on the same port and data. */
  start(): Promise<void>;
};

export type ServerSpec = {
  name: string;
  folder: string;
  url: string;
  account: Account;
  crashSignal: NodeJS.Signals;
  /** Sets up the server's files, once the folder is ours alone, and returns its command line. */
  prepare(): string[];
};

/** The caller's secrets and PG* settings stay out, and the log stays in English. */
export const SERVER_ENV = { PATH: process.env.PATH, LC_ALL: "C" };

/** Long enough to replay a full write-ahead log after a crash. */
const TIMEOUT_MS = 300_000;

/**
 * The shell becomes the server and leaves behind a watcher on stdin, which the kernel closes however
 * the caller dies. The watcher stays in the server's process group, so that id cannot be reused.
 */
const WATCHED = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -INT $$ 2>/dev/null) & exec "$@" 3<&-';

export async function supervise(spec: ServerSpec): Promise<LocalServer> {
  const ownerLock = join(spec.folder, "owner.lock");
  let child: ChildProcess | undefined;

  async function start(): Promise<void> {
    if (child && isRunning(child)) return;
    const owner = takeLock(ownerLock, process.pid);
    if (owner) throw new Error(`${spec.folder} is in use by process ${owner}. Stop that one first.`);
    try {
      child = await launch(spec);
    } catch (error) {
      releaseLock(ownerLock);
      throw error;
    }
    child.once("exit", () => releaseLock(ownerLock));
  }

  await start();
  return { url: spec.url, start, stop: () => end(child, "SIGINT"), kill: () => end(child, spec.crashSignal) };
}

async function launch({ name, folder, account, crashSignal, prepare }: ServerSpec): Promise<ChildProcess> {
  const serverLock = join(folder, "server.lock");
  // The server of a caller that has just died may still be shutting down.
  if (!(await waitUntil(() => !lockHolder(serverLock)))) {
    throw new Error(`An earlier ${name} (process ${lockHolder(serverLock)}) is still using ${folder}.`);
  }
  const command = prepare();
  const logPath = join(folder, "server.log");
  if (existsSync(logPath)) renameSync(logPath, join(folder, "previous.log"));
  const log = openSync(logPath, "a", 0o600);
  const child = spawn("/bin/sh", ["-c", WATCHED, "sh", ...command], {
    ...account,
    cwd: "/",
    env: SERVER_ENV,
    // In its own process group, the server does not see the terminal's Ctrl-C.
    detached: true,
    stdio: ["pipe", log, log],
  });
  closeSync(log);
  if (child.pid) takeLock(serverLock, child.pid);
  await once(child, "spawn");
  child.unref();

  const readLog = (): string => readFileSync(logPath, "utf8");
  const isDecided = await waitUntil(
    () => !isRunning(child) || /ready to accept connections/i.test(readLog()),
  );
  if (isDecided && isRunning(child)) return child;
  await end(child, crashSignal);
  const tail = readLog().trimEnd().split("\n").slice(-15).join("\n");
  throw new Error(`${name} did not start. The end of ${logPath}:\n${tail}`);
}

async function end(child: ChildProcess | undefined, signal: NodeJS.Signals): Promise<void> {
  if (!child || !isRunning(child)) return;
  child.ref();
  child.kill(signal);
  await once(child, "exit");
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}

async function waitUntil(condition: () => boolean): Promise<boolean> {
  const deadline = Date.now() + TIMEOUT_MS;
  while (!condition()) {
    if (Date.now() > deadline) return false;
    await sleep(20);
  }
  return true;
}
