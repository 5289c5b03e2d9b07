import { existsSync, readFileSync } from "node:fs";

const MS_PER_TICK = 10;

function childrenOf(pid: number): number[] {
  return readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).map(Number);
}

/** Processor time used by a process and its children, living or dead. Not a number off Linux. */
export function cpuMs(pid: number | undefined): number {
  if (!existsSync("/proc/self")) return Number.NaN;
  try {
    const ticks = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11, 15) ?? [];
    const own = ticks.reduce((sum, count) => sum + Number(count) * MS_PER_TICK, 0);
    return childrenOf(Number(pid)).reduce((sum, child) => sum + cpuMs(child), own);
  } catch {
    // It ended meanwhile, and its time has passed to its parent.
    return 0;
  }
}
