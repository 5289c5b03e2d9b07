import { existsSync, readFileSync } from "node:fs";
import { onTestFinished, type TestContext } from "vitest";
import { Chain } from "../../libs/dev/simulator/chain.ts";
import { type Provider, startProvider, type WireRecord } from "../../libs/dev/simulator/provider.ts";
import { depositTraffic } from "../../libs/dev/simulator/traffic.ts";

const RECORDINGS = new URL("../../../shared/recordings/", import.meta.url);

export function recording(context: TestContext, name: string): WireRecord {
  if (!existsSync(RECORDINGS)) context.skip("../shared/recordings is absent");
  return JSON.parse(readFileSync(new URL(`${name}.json`, RECORDINGS), "utf8"));
}

/** Twenty ledgers, 1001 to 1020, of mixed traffic to one wallet. */
export function busyChain(seed = 1): { chain: Chain; wallet: string } {
  const chain = new Chain({ seed });
  const { random } = chain;
  const wallet = random.account();
  const customers = [0n, 7n, 2n ** 63n].map((muxedId) => ({ customerRef: `c${muxedId}`, muxedId }));
  const options = { wallet, customers, assets: ["native", `USDC:${random.account()}`] };
  for (let ledger = 0; ledger < 20; ledger++) {
    chain.close(Array.from({ length: 40 }, () => depositTraffic(random, options)));
  }
  return { chain, wallet };
}

export async function serve(chain: Chain): Promise<Provider> {
  const provider = await startProvider(chain);
  onTestFinished(() => provider.close());
  return provider;
}

export const getJson = async (url: string): Promise<WireRecord> => (await fetch(url)).json() as WireRecord;

export const fieldsOf = (record: WireRecord, ...except: string[]): string[] =>
  Object.keys(record)
    .filter((name) => !except.includes(name))
    .sort();
