import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { z } from "zod";
import { runServices } from "../../../app/run-services.ts";
import type { DemoNetwork } from "../../../libs/dev/simulator/demo.ts";
import type { Operator } from "../../../libs/operations/context.ts";
import { addContract } from "../../../libs/operations/contracts/contracts.ts";
import { addAddress } from "../../../libs/operations/customers/addresses.ts";
import { addWallet, newWallet } from "../../../libs/operations/wallets/wallets.ts";
import { SERVICE_NAMES } from "../../../libs/platform/config/service-names.ts";
import { type Environment, settingsSchema } from "../../../libs/platform/config/settings.ts";
import { parseInput, refuseField } from "../../../libs/platform/input/refusal.ts";
import { migrate } from "../../../libs/store/db/migrations.ts";
import { bindNetwork } from "../../../libs/store/history/installation.ts";
import { endOfFeed } from "../../../libs/store/outbox/feed.ts";
import { allStreams, findStream } from "../../../libs/store/streams/streams.ts";
import { RUNNING_FILE } from "../admin-environment.ts";
import { loadServices, needsOf, stopSignal } from "../commands/run.ts";
import { type WalletFlags, walletInput } from "../commands/wallets.ts";
import { say } from "../output.ts";
import { cliOperator, withContext } from "../session.ts";
import { type StartSetup, setUp } from "./environment.ts";
import { narrate } from "./narrator.ts";

async function watchOnce(operator: Operator, wallet: z.output<typeof newWallet>): Promise<void> {
  if (!(await findStream(operator.context.db, wallet.account))) await addWallet(operator, wallet);
}

async function castDemo(
  operator: Operator,
  { wallet, contract, assets, firstLedger, customers }: DemoNetwork,
): Promise<void> {
  await watchOnce(operator, {
    account: wallet,
    assets,
    min_amounts: { native: "0.01" },
    start_ledger: firstLedger,
  });
  if (!(await findStream(operator.context.db, contract)))
    await addContract(operator, { contract_id: contract, start_ledger: firstLedger });
  for (const { customerRef, muxedId } of customers)
    await addAddress(operator, wallet, { customer_ref: customerRef, muxed_id: muxedId });
}

function publishSettings(environment: Environment): void {
  const settings = Object.keys(settingsSchema.shape).map((name) => [name, environment[name]]);
  mkdirSync(dirname(RUNNING_FILE), { recursive: true });
  writeFileSync(RUNNING_FILE, JSON.stringify(Object.fromEntries(settings)), { mode: 0o600 });
}

function greet(url: string, { environment, folder, demo }: StartSetup, watched: string[]): void {
  say(
    demo
      ? "Landfall is watching a simulated network. For a real one: npm start -- --network testnet --wallet G..."
      : `Landfall is watching ${environment.STELLAR_NETWORK}.`,
  );
  say();
  for (const address of watched.slice(0, 5)) say(`  Watching  ${address}`);
  if (watched.length === 0) say("  Watching  nothing yet. Run: npx landfall wallets add G...");
  say(`  API       ${url}/v1 (described at /openapi.json)`);
  say(`  Console   ${url}/ (sign in with the token)`);
  say(`  Queues    ${url}/queues (any user name, the token as password)`);
  say(`  Token     ${process.env.API_TOKEN ? "your API_TOKEN" : environment.API_TOKEN}`);
  say(`  Data      ${folder}`);
  say();
}

export async function start(flags: WalletFlags & { network?: string; wallet?: string[] }): Promise<void> {
  const stop = stopSignal();
  const given = { ...process.env, STELLAR_NETWORK: flags.network ?? process.env.STELLAR_NETWORK };
  const wallets = (flags.wallet ?? []).map((account) => parseInput(newWallet, walletInput(account, flags)));
  if (wallets.length > 0 && !given.STELLAR_NETWORK)
    throw refuseField("--network", "must be given with --wallet");

  const stops: (() => Promise<void>)[] = [];
  try {
    const setup = await setUp(given, (stopIt) => stops.unshift(stopIt));
    const { environment, demo } = setup;
    const services = await loadServices(SERVICE_NAMES);
    await withContext(environment, needsOf(services), async (context) => {
      const operator = cliOperator(context);
      await migrate(context.db);
      await bindNetwork(context.db, context.passphrase);
      for (const wallet of wallets) await watchOnce(operator, wallet);
      if (demo) await castDemo(operator, demo);
      const watched = (await allStreams(context.db)).map(({ address }) => address);
      const seen = await endOfFeed(context.db);
      await runServices(context, services, stop, (url) => {
        publishSettings(environment);
        stops.unshift(async () => rmSync(RUNNING_FILE, { force: true }));
        greet(url, setup, watched);
        return narrate(context, seen);
      });
    });
  } finally {
    for (const stopIt of stops) await stopIt();
  }
}
