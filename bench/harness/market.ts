import { Chain, type Transaction } from "../../libs/dev/simulator/chain.ts";
import { buy, sell } from "../../libs/dev/simulator/creator-keys.ts";
import { type Provider, startProvider } from "../../libs/dev/simulator/provider.ts";
import { Random } from "../../libs/dev/simulator/random.ts";
import { eventPages } from "./event-pages.ts";

const TRADES_PER_LEDGER = 100;
const CREATORS = 200;
const TRADERS = 5000;

export interface Market {
  chain: Chain;
  provider: Provider;
  contract: string;
  /** Keys held at the end, by everyone. */
  supply: number;
}

/** Buys, and a third as many sells of keys bought earlier. `skew` is the share that goes to one creator. */
export async function tradeBacklog(trades: number, skew: number): Promise<Market> {
  const chain = new Chain({ seed: 1 });
  const random = new Random(3);
  const contract = random.contract();
  const accounts = (count: number): string[] => Array.from({ length: count }, () => random.account());
  const [[favourite = ""], creators, traders] = [accounts(1), accounts(CREATORS), accounts(TRADERS)];
  const held: { creator: string; trader: string }[] = [];
  const trade = (): Transaction => {
    const price = BigInt(1 + random.int(1_000_000_000));
    const [sold] = random.chance(0.25) ? held.splice(random.int(held.length + 1), 1) : [];
    const key = sold ?? {
      creator: random.chance(skew) ? favourite : random.pick(creators),
      trader: random.pick(traders),
    };
    if (!sold) held.push(key);
    const { creator, trader } = key;
    const event = sold
      ? sell(contract, { creator, seller: trader, proceeds: price })
      : buy(contract, { creator, buyer: trader, pricePaid: price });
    return { operations: [{ type: "invoke", from: trader, events: [event] }] };
  };
  for (let left = trades; left > 0; left -= TRADES_PER_LEDGER)
    chain.close(Array.from({ length: Math.min(left, TRADES_PER_LEDGER) }, trade));
  const provider = await startProvider(chain);
  // The simulator renders each event once, and no contestant should pay for that.
  for await (const _ of eventPages({ rpcUrl: provider.rpcUrl, contract, startLedger: chain.firstLedger }));
  return { chain, provider, contract, supply: held.length };
}
