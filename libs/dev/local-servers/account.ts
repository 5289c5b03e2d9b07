import { spawnSync } from "node:child_process";

/** Spawn options that choose a user. Empty means the current one. */
export type Account = { uid?: number; gid?: number };

export const isRoot = process.getuid?.() === 0;

/** Postgres refuses to run as root, so root borrows an unprivileged account. */
export function postgresAccount(): Account {
  if (!isRoot) return {};
  for (const user of ["postgres", "nobody"]) {
    const id = (flag: string): number =>
      Number.parseInt(spawnSync("id", [flag, user], { encoding: "utf8" }).stdout, 10);
    // macOS prints nobody's id unsigned, and spawn takes only signed 32-bit ids.
    if (id("-u")) return { uid: id("-u") | 0, gid: id("-g") | 0 };
  }
  throw new Error("Postgres cannot run as root, and there is no postgres or nobody user to run it as.");
}

export function postgresCanReach(folder: string): boolean {
  return spawnSync("/bin/sh", ["-c", 'test -x "$0"', folder], postgresAccount()).status === 0;
}
