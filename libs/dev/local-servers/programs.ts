import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { type Account, postgresAccount } from "./account.ts";
import { condaPrefix, installCommand, installers, type Package } from "./install.ts";

const POSTGRES: Package = { name: "postgresql", minimumMajor: 15, formula: "postgresql@17" };
const REDIS: Package = { name: "redis-server", minimumMajor: 7, formula: "redis" };
const HOMEBREW_ROOTS = ["/opt/homebrew/opt", "/usr/local/opt", "/home/linuxbrew/.linuxbrew/opt"];

/** The path of a program, such as pg_dump, from the installation that the server runs on. */
export function postgresProgram(name: string): string {
  const server = findOrInstall(POSTGRES, ["postgres"], postgresAccount());
  return join(dirname(realpathSync(server)), name);
}

export function redisProgram(): string {
  return findOrInstall(REDIS, ["redis-server", "valkey-server"], {});
}

function findOrInstall(wanted: Package, programs: string[], account: Account): string {
  const find = (): string | undefined =>
    programFolders(wanted)
      .flatMap((folder) => programs.map((program) => resolve(folder, program)))
      .find((path) => majorVersion(path, account) >= wanted.minimumMajor);
  let found = find();
  for (const install of installers) {
    if (found) break;
    install(wanted);
    found = find();
  }
  if (found) return found;
  throw new Error(
    `${wanted.name} ${wanted.minimumMajor} or later is needed. Install it with: ${installCommand(wanted)}`,
  );
}

/** Our own install comes first, since existing data was made by that version. */
function programFolders(wanted: Package): string[] {
  return [
    join(condaPrefix(wanted), "bin"),
    ...(process.env.PATH ?? "").split(delimiter).filter(Boolean),
    ...versionedFolders("/usr/lib/postgresql", /^\d+$/),
    ...HOMEBREW_ROOTS.flatMap((root) => versionedFolders(root, /^(postgresql|redis|valkey)(@|$)/)),
  ];
}

function versionedFolders(root: string, pattern: RegExp): string[] {
  const names = existsSync(root) ? readdirSync(root).filter((name) => pattern.test(name)) : [];
  return names.sort().map((name) => join(root, name, "bin"));
}

/** Zero for a program that is missing, or that the account cannot run. */
function majorVersion(path: string, account: Account): number {
  if (!existsSync(path)) return 0;
  const { stdout } = spawnSync(path, ["--version"], { ...account, cwd: "/", encoding: "utf8" });
  return Number(stdout?.match(/(?:\) |v=)(\d+)/)?.[1] ?? 0);
}
