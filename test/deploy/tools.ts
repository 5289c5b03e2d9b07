import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inject } from "vitest";
import { packagePath } from "../../libs/platform/config/package-path.ts";

export const tool = (name) => join(inject("tools"), name);

export const read = (path) => readFileSync(packagePath(path), "utf8");

/** Resolves with a program's output, or rejects with all that it said. */
export const run = (program, args, { input = undefined, ...options } = {}) =>
  new Promise((resolve, reject) => {
    const child = execFile(program, args, { cwd: packagePath(), ...options }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
    child.stdin.on("error", () => {}).end(input);
  });

/** Starts a program that runs until `stop`, which resolves with its exit code. */
export function launch(program, args, options = {}) {
  const child = spawn(program, args, options);
  const exited = once(child, "close").then(([code]) => code);
  const running = {
    output: "",
    stop(signal = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
    /** Whether it passes a check. If it has ended, the answer is what it said. */
    passes: async (check) => (child.exitCode === null ? check().catch(() => false) : running.output),
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      running.output += text;
    });
  }
  return running;
}
