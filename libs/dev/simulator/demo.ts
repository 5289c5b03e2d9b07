import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { Chain } from "./chain.ts";
import { KeyMarket } from "./creator-keys.ts";
import { type ListenOptions, startProvider } from "./provider.ts";
import { Random } from "./random.ts";
import { depositTraffic, type TrafficOptions } from "./traffic.ts";

const SEED = 1;
const LEDGER_INTERVAL_MS = 5000;
const OPENING_TRANSACTIONS = 14;

export interface DemoNetwork extends TrafficOptions {
  contract: string;
  passphrase: string;
  horizonUrl: string;
  rpcUrl: string;
  firstLedger: number;
  close(): Promise<void>;
}

/** A simulated network that closes ledgers in real time. The file remembers how many, so that it can resume. */
export async function startDemoNetwork(stateFile: string, listen?: ListenOptions): Promise<DemoNetwork> {
  const chain = new Chain({ seed: SEED });
  const random = new Random(SEED + 1);
  const cast: TrafficOptions = {
    wallet: random.account(),
    assets: ["native", `USDC:${random.account()}`],
    customers: Array.from({ length: 20 }, (_, index) => ({
      customerRef: `customer-${index + 1}`,
      muxedId: BigInt(1001 + index),
    })),
  };
  const contract = random.contract();
  const market = new KeyMarket(new Random(SEED + 2), { contract, creators: 3, traders: 12 });
  let closed = 0;
  const closeLedger = (closedAt: Date): void => {
    const count = closed++ === 0 ? OPENING_TRANSACTIONS : 1 + random.int(3);
    const payments = Array.from({ length: count }, () => depositTraffic(random, cast));
    const trades = Array.from({ length: Math.ceil(count / 2) }, () => market.next());
    chain.close([...payments, ...trades], closedAt);
  };

  // The seed makes the same history again.
  const before = existsSync(stateFile) ? Number(readFileSync(stateFile, "utf8")) : 0;
  while (closed < before) closeLedger(new Date(Date.now() - (before - closed) * LEDGER_INTERVAL_MS));
  const advance = (): void => {
    // Saved first, so that the database is never ahead of the history that a restart makes.
    writeFileSync(`${stateFile}.new`, String(closed + 1));
    renameSync(`${stateFile}.new`, stateFile);
    closeLedger(new Date());
  };
  advance();

  const provider = await startProvider(chain, listen);
  const timer = setInterval(advance, LEDGER_INTERVAL_MS);
  return {
    ...cast,
    contract,
    passphrase: chain.passphrase,
    horizonUrl: provider.url,
    rpcUrl: provider.rpcUrl,
    firstLedger: chain.firstLedger,
    close() {
      clearInterval(timer);
      return provider.close();
    },
  };
}
