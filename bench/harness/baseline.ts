import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export interface Timing {
  count: number;
  seconds: number;
}

/** Runs a baseline in a process of its own, so that it shares no thread or heap with the simulator. */
export async function runBaseline(name: string, input: object): Promise<Timing> {
  const script = fileURLToPath(new URL(`../baselines/${name}.js`, import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [script, JSON.stringify(input)]);
  return JSON.parse(stdout);
}

export const baselineInput = <Input>(): Input => JSON.parse(process.argv[2] ?? "");

/** Times a loop that returns how many records it handled, and tells the parent. */
export async function timeBaseline(loop: () => Promise<number>): Promise<void> {
  const startedAt = performance.now();
  const count = await loop();
  console.log(JSON.stringify({ count, seconds: (performance.now() - startedAt) / 1000 } satisfies Timing));
}
