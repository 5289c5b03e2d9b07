import { execFile } from "node:child_process";
import { createWriteStream, rmSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { scratchFolder } from "../../libs/dev/local-servers/folders.ts";
import { Random } from "../../libs/dev/simulator/random.ts";
import type { Backlog } from "./backlog.ts";
import { addDeadLetters, addGaps, type Cast } from "./filled.ts";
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
  { runs = 1, note = "", settings = {} } = {},
): Promise<void> {
  const times: number[] = [];
  let peakKilobytes = 0;
  for (let run = 0; run < runs; run++) {
    const startedAt = performance.now();
    const { stderr } = await promisify(execFile)(process.execPath, ["--import", REPORT_PEAK, CLI, ...args], {
      env: { ...rig.environment, ...settings },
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

/** The commands that need no provider. */
export async function timeCommands(
  rig: Rig,
  { wallets: [wallet = ""], contract, receiverUrl }: Cast,
): Promise<void> {
  const [held, other] = await rig.sql(
    `select replace(id::text, '-', '') as id from deposits where quarantine_reason = 'no_memo' and stream_id = 1 limit 2`,
  );
  const [credited] = await rig.sql("select operation_id from deposits where credited limit 1");
  const [endpoint] = await rig.sql("select id from endpoints where deleted_at is null limit 1");
  const [letter] = await addDeadLetters(rig, 1);
  await addGaps(rig, 1);
  const monthAgo = new Date(Date.now() - 30 * 86_400_000).toISOString();
  const random = new Random(Date.now());
  const [newWallet, newContract] = [random.account(), random.contract()];
  const folder = scratchFolder();
  await timeCommand(rig, "--help", ["--help"], { runs: 9, note: "(target 150 ms)" });
  await timeCommand(rig, "status", ["status"], { runs: 9, note: "(target 700 ms)" });
  const commands = {
    migrate: "",
    "wallets add": `${newWallet} --start-ledger 2 --paused`,
    "wallets change": `${newWallet} --numeric-text-memos`,
    "contracts add": `${newContract} --start-ledger 2 --paused`,
    "contracts change": `${newContract} --paused`,
    "customers add": `${newWallet} --wallet ${wallet}`,
    "deposits dismiss": `${held?.id} --reason spam`,
    "deposits reopen": `${held?.id} --note timed`,
    "deposits assign": `${held?.id} ${newWallet}`,
    "deposits credit-unaccepted": `${other?.id} ${newWallet} --asset native --note timed`,
    "dead-letters list": "",
    "dead-letters dismiss": `${letter} --note timed`,
    "accept-gap": `${wallet} --note timed`,
    "tokens add": `${newWallet} --role support`,
    "tokens list": "",
    "tokens revoke": newWallet,
    "webhooks add": `${receiverUrl} --event endpoint.failing`,
    "webhooks list": "",
    "webhooks change": `${endpoint?.id} --url ${receiverUrl}`,
    "webhooks test": endpoint?.id,
    "webhooks enable": endpoint?.id,
    "webhooks rotate-secret": endpoint?.id,
    "webhooks delete": endpoint?.id,
    "redeliver-job": credited?.operation_id,
    "redeliver-job --failed": "",
    "deposits export": `--since ${monthAgo} --out ${join(folder, "deposits.csv")}`,
    rebuild: contract,
  };
  for (const [name, rest] of Object.entries(commands))
    await timeCommand(rig, name, `${name} ${rest}`.trim().split(" "));
  rmSync(folder, { recursive: true });
}

/** The commands that ask a provider, for a wallet whose backlog has been recorded. The last ends the epoch. */
export async function timeProviderCommands(
  rig: Rig,
  { chain, provider, wallets: [wallet] }: Backlog,
): Promise<void> {
  const settings = { STELLAR_HORIZON_URL: provider.url, STELLAR_SOROBAN_RPC_URL: provider.rpcUrl };
  // Or the provider would seem to have stood still.
  chain.close();
  await timeCommand(rig, "doctor", ["doctor"], { settings });
  await timeCommand(rig, "reconcile", ["reconcile", "--wallet", wallet], { settings });
  await timeCommand(rig, "replay", ["replay", wallet], { settings });
  await timeCommand(rig, "restored", ["restored"], { settings });
  await rig.sql("update installation set trust = $1", [{ state: "halted", after: 0, reason: "timed" }]);
  await timeCommand(rig, "new-epoch", ["new-epoch"], { settings });
}
