import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../libs/dev/local-servers/folders.ts";
import { apiClient } from "../support/api.ts";
import { spawnCli } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";

async function isListening(url) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  return once(socket, "connect").then(
    () => Boolean(socket.destroy()),
    () => false,
  );
}

test("start shows deposits and trades on servers of its own, stops them on SIGINT, and resumes", async () => {
  const cwd = scratchFolder();
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const runningFile = join(cwd, ".landfall/running.json");

  async function session(until) {
    const run = spawnCli(["start"], { cwd, env: { PORT: "0", http_proxy: "socks5://127.0.0.1" } });
    await eventually(() => run.stdout + run.stderr, 40_000).toMatch(until);
    const [, url] = /API +(\S+)\/v1/.exec(run.stdout);
    const [, token] = /Token +(\S+)/.exec(run.stdout);
    const deposits = await apiClient(() => url, token).all("/v1/deposits");
    const { DATABASE_URL, REDIS_URL, STELLAR_HORIZON_URL } = JSON.parse(readFileSync(runningFile, "utf8"));
    const listening = () => Promise.all([url, DATABASE_URL, REDIS_URL, STELLAR_HORIZON_URL].map(isListening));
    expect(await listening()).not.toContain(false);
    expect(await run.kill("SIGINT")).toMatchObject({ code: 0, stderr: "" });
    expect(await listening()).not.toContain(true);
    expect(existsSync(runningFile)).toBe(false);
    return { token, deposits, stdout: run.stdout };
  }

  const first = await session(/^(?=.*deposit\.credited)(?=.*deposit\.quarantined)(?=.*trade\.bought)/s);
  expect(first.stdout).toMatch(/^trade\.bought +ledger 1001 +1 keys +of +G\S+ by G\S+ at \d+ stroops$/m);
  expect(first.stdout).toContain("simulated network");

  const second = await session(/deposit\.\w+ +ledger 100[2-9]/);
  expect(second.token).toBe(first.token);
  expect(second.deposits).toEqual(expect.arrayContaining(first.deposits));
  const announcedIn = ({ stdout }) => stdout.match(/^deposit\..*/gm);
  expect(announcedIn(second).filter((line) => announcedIn(first).includes(line))).toEqual([]);
});
