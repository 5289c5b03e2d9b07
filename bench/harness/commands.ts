import { execFile } from "node:child_process";
import { createWriteStream, rmSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { scratchFolder } from "../../libs/local-servers/folders.ts";
import type { Cast } from "./filled.ts";
import { milliseconds, percentile, row } from "./report.ts";
import type { Rig } from "./rig.ts";
import { CLI } from "./service-process.ts";

/** Has the command's own process say how much memory it took. `maxRSS` would count that of its parent. */
const REPORT_PEAK =
  "data:text/javascript,import{readFileSync}from'node:fs';process.on('exit',()=>console.error(readFileSync('/proc/self/status','utf8')))";

async function timeCommand(
  rig: Rig,
  label: string,
  args: string[],
  { runs = 1, note = "" } = {},
): Promise<void> {
  const times: number[] = [];
  let peakKilobytes = 0;
  for (let run = 0; run < runs; run++) {
    const startedAt = performance.now();
    const { stderr } = await promisify(execFile)(process.execPath, ["--import", REPORT_PEAK, CLI, ...args], {
      env: rig.environment,
      maxBuffer: 2 ** 28,
    });
    times.push(performance.now() - startedAt);
    peakKilobytes = Number(/VmHWM:\s+(\d+)/.exec(stderr)?.[1]);
  }
  row(
    label,
    milliseconds(
      percentile(
        times.sort((a, b) => a - b),
        0.5,
      ),
    ),
    `${Math.round(peakKilobytes / 1024)} MB ${note}`,
  );
}

function* customerLines(count: number): Generator<string> {
  yield "customer_ref,memo_id,name,tier\n";
  for (let n = 1; n <= count; n++) yield `imported-${n},${n * 7919},"Name, ${n}",${n % 3}\n`;
}

export async function timeImport(rig: Rig, wallet: string, count: number): Promise<void> {
  const folder = scratchFolder();
  const file = join(folder, "customers.csv");
  await pipeline(customerLines(count), createWriteStream(file));
  const args = ["customers", "import", file, "--wallet", wallet];
  await timeCommand(rig, `customers import, ${count.toLocaleString("en")} rows`, args, {
    note: count <= 200_000 ? "(target 15 s for 200,000)" : "",
  });
  await timeCommand(rig, "  again, writing the addresses out", [
    ...args,
    "--out",
    join(folder, "addresses.csv"),
  ]);
  rmSync(folder, { recursive: true });
}

export async function timeCommands(rig: Rig, { wallets: [wallet = ""], contract }: Cast): Promise<void> {
  const [held] = await rig.sql(
    `select replace(id::text, '-', '') as id from deposits where quarantine_reason = 'no_memo' and stream_id = 1 limit 1`,
  );
  const [credited] = await rig.sql("select operation_id from deposits where credited limit 1");
  const monthAgo = new Date(Date.now() - 30 * 86_400_000).toISOString();
  const folder = scratchFolder();
  await timeCommand(rig, "--help", ["--help"], { runs: 9, note: "(target 150 ms)" });
  await timeCommand(rig, "status", ["status"], { runs: 9, note: "(target 700 ms)" });
  await timeCommand(rig, "migrate", ["migrate"], { runs: 3 });
  await timeCommand(rig, "customers add", ["customers", "add", "newcomer", "--wallet", wallet], { runs: 3 });
  await timeCommand(rig, "deposits assign", ["deposits", "assign", held?.id, "newcomer"]);
  await timeCommand(rig, "webhooks list", ["webhooks", "list"], { runs: 3 });
  await timeCommand(rig, "redeliver-job <TOID>", ["redeliver-job", credited?.operation_id], { runs: 3 });
  await timeCommand(rig, "redeliver-job --failed", ["redeliver-job", "--failed"], { runs: 3 });
  await timeCommand(rig, "deposits export, 30 days", [
    "deposits",
    "export",
    "--since",
    monthAgo,
    "--out",
    join(folder, "deposits.csv"),
  ]);
  await timeCommand(rig, "rebuild", ["rebuild", contract]);
  rmSync(folder, { recursive: true });
}
