import { buy, KeyMarket } from "../../libs/dev/simulator/creator-keys.ts";

const CREATORS = 3;

/** Opens a market in a contract, with a ledger that registers its creators. */
export function openMarket(chain, contract) {
  const { random } = chain;
  const market = new KeyMarket(random, { contract, creators: CREATORS, traders: 6 });
  const ordered = new WeakSet();
  const next = () => {
    const call = market.next();
    ordered.add(call);
    return call;
  };
  chain.close(Array.from({ length: CREATORS }, next));
  return {
    /** A call that later ones depend on, so a changed history must keep it, and keep it in order. */
    next,
    isOrdered: (transaction) => ordered.has(transaction),
    /** A purchase by someone who never trades again, which a changed history may move or drop. */
    passerBy() {
      const buyer = random.account();
      const pricePaid = BigInt(10_000_000 + random.int(10_000_000));
      const bought = buy(contract, { creator: random.pick(market.creators), buyer, pricePaid });
      return { operations: [{ type: "invoke", from: buyer, events: [bought] }] };
    },
  };
}
