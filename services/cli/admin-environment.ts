import { existsSync, readFileSync } from "node:fs";
import type { Environment } from "../../libs/platform/config/settings.ts";

/** Written by `landfall start` while it runs, so that commands in the same folder reach its private servers. */
export const RUNNING_FILE = ".landfall/running.json";

export function adminEnvironment(): Environment {
  if (process.env.DATABASE_URL || !existsSync(RUNNING_FILE)) return process.env;
  return { ...process.env, ...JSON.parse(readFileSync(RUNNING_FILE, "utf8")) };
}
