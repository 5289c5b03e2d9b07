import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Environment } from "../../libs/config/settings.ts";
import { packagePath } from "../../libs/runtime/package-path.ts";

export const CLI = packagePath("dist/services/cli/main.js");

const KEPT_LOG_LINES = 200;

/** One `landfall run <service>`, as an operator would start it. */
export class ServiceProcess {
  readonly child: ChildProcess;
  /** Resolves to its URL. */
  readonly ready: Promise<string>;
  readonly exited: Promise<unknown>;
  readonly recentLog: string[] = [];
  /** The lines in which a verifier says that it recorded what had been left out. */
  readonly repairs: string[] = [];
  commits = 0;

  constructor(
    readonly name: string,
    environment: Environment,
  ) {
    this.child = spawn(
      process.execPath,
      [
        ...(process.env.PROFILE_DIR ? ["--cpu-prof", `--cpu-prof-dir=${process.env.PROFILE_DIR}`] : []),
        CLI,
        "run",
        name,
      ],
      {
        env: { PATH: process.env.PATH, PORT: "0", ...environment },
        stdio: ["ignore", "pipe", "inherit"],
      },
    );
    const kill = (): boolean => this.child.kill("SIGKILL");
    process.on("exit", kill);
    this.exited = once(this.child, "exit").finally(() => process.off("exit", kill));
    this.ready = new Promise((resolve, reject) => {
      if (!this.child.stdout) throw new Error("the child has no output");
      createInterface(this.child.stdout).on("line", (line) => {
        if (this.recentLog.push(line) > KEPT_LOG_LINES) this.recentLog.shift();
        if (line.includes('"msg":"committed"')) this.commits++;
        if (line.includes('"repaired":')) this.repairs.push(line);
        if (line.includes('"msg":"ready"')) resolve(JSON.parse(line).url);
      });
      this.exited.then(() =>
        reject(new Error(`${name} exited before it was ready:\n${this.recentLog.join("\n")}`)),
      );
    });
    // A process may be killed before anyone waits for it.
    this.ready.catch(() => {});
  }

  /** Resident memory. Only Linux records the peak, so elsewhere both are what it has now. */
  megabytes(when: "now" | "peak"): number {
    const status = `/proc/${this.child.pid}/status`;
    const kilobytes = existsSync(status)
      ? (when === "peak" ? /VmHWM:\s*(\d+)/ : /VmRSS:\s*(\d+)/).exec(readFileSync(status, "utf8"))?.[1]
      : execFileSync("ps", ["-o", "rss=", "-p", String(this.child.pid)], { encoding: "utf8" });
    return Math.round(Number(kilobytes) / 1024);
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    this.child.kill(signal);
    await this.exited;
  }
}
