import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";

/** Takes the lock for a process, unless a live one holds it: that one's id is then returned. */
export function takeLock(path: string, pid: number): number | undefined {
  for (;;) {
    try {
      // A symbolic link is created together with its contents, so a lock is never half written.
      symlinkSync(`${pid}@${startTime(pid)}`, path);
      return undefined;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    const holder = lockHolder(path);
    if (holder) return holder;
    releaseLock(path);
  }
}

export function releaseLock(path: string): void {
  rmSync(path, { force: true });
}

export function lockHolder(path: string): number | undefined {
  try {
    const [pid, started] = readlinkSync(path).split("@");
    return startTime(Number(pid)) === started ? Number(pid) : undefined;
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** Tells a live process from a dead one, and from a later one that was given the same id. */
function startTime(pid: number): string | undefined {
  if (process.platform !== "linux") {
    const options = { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" } } as const;
    return spawnSync("/bin/ps", ["-o", "lstart=", "-p", `${pid}`], options).stdout.trim() || undefined;
  }
  if (!existsSync(`/proc/${pid}`)) return undefined;
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return state === "Z" ? undefined : fields[18];
}
