import { spawn } from "node:child_process";
import { once } from "node:events";
import { packagePath } from "../../libs/platform/config/package-path.ts";
import { settingsSchema } from "../../libs/platform/config/settings.ts";
import { onTestFinished } from "./concurrently.ts";

const MAIN = packagePath("dist/services/cli/main.js");

// A developer's own settings must not lead a test to a real database or network.
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !(name.toUpperCase() in settingsSchema.shape)),
);

/** Starts the built CLI. `stdout` and `stderr` grow as it runs, and it ends with the test at the latest. */
export function spawnCli(args, { env = {}, cwd = undefined, stdout = "pipe" } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    env: { ...inherited, ...env },
    cwd,
    stdio: ["pipe", stdout, "pipe"],
  });
  const run = {
    child,
    stdout: "",
    stderr: "",
    exited: once(child, "close").then(([code]) => ({ code, stdout: run.stdout, stderr: run.stderr })),
    kill(signal = "SIGTERM") {
      child.kill(signal);
      return run.exited;
    },
  };
  for (const stream of ["stdout", "stderr"]) {
    child[stream]?.setEncoding("utf8").on("data", (text) => {
      run[stream] += text;
    });
  }
  onTestFinished(async () => {
    const timer = setTimeout(() => child.kill("SIGKILL"), 5000);
    await run.kill();
    clearTimeout(timer);
  });
  return run;
}
