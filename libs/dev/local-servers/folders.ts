import { createHash } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, mkdtempSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { isRoot, postgresCanReach } from "./account.ts";

/** Lets the Postgres user pass through a folder without listing it. */
const PASSABLE = 0o711;

/** The persistent folder for one network. */
export function dataFolder(name: string): string {
  const here = process.cwd();
  const local = resolve(".landfall", name);
  if (!isRoot) return createFolder(local);
  const key = createHash("sha256").update(here).digest("hex").slice(0, 12);
  const outside = join("/var/lib/landfall", `${basename(here)}-${key}`, name);
  // Existing data wins, so that a change of permissions never swaps in an empty database.
  if (existsSync(outside)) return outside;
  if (existsSync(join(local, "postgres", "data"))) return local;
  return createFolder(postgresCanReach(nearestExisting(local)) ? local : outside);
}

/** A new temporary folder, for the caller to remove. */
export function scratchFolder(): string {
  return uniqueFolder(join(postgresCanReach(tmpdir()) ? tmpdir() : "/tmp", "landfall-"));
}

/** Where programs installed from conda-forge go. Root's home is usually closed to the Postgres user. */
export function programCache(): string {
  if (isRoot) return "/var/cache/landfall";
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "landfall");
}

/** Creates a folder and its missing parents. Those that exist keep their permissions. */
export function createFolder(path: string): string {
  if (existsSync(path)) return path;
  createFolder(dirname(path));
  mkdirSync(path, { recursive: true });
  chmodSync(path, PASSABLE);
  return path;
}

export function uniqueFolder(prefix: string): string {
  const path = mkdtempSync(prefix);
  chmodSync(path, PASSABLE);
  return path;
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}
