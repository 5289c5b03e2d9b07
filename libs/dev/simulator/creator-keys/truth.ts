import type { xdr } from "@stellar/stellar-sdk/base";
import type { Chain } from "../chain.ts";

export interface Activity {
  type:
    | "KEY_BOUGHT"
    | "KEY_SOLD"
    | "CREATOR_REGISTERED"
    | "KEY_TRANSFERRED"
    | "KEY_BOUGHT_BACK"
    | "ALLOCATION_CLAIMED";
  creator: string;
  actor: string;
  /** Keys; 0 for a registration. */
  amount: bigint;
  /** The outer hash, which is the one that RPC gives. */
  txHash: string;
  ledger: number;
}

export interface TradeTruth {
  activity: Activity[];
  /** By creator, then owner. Zero balances, and creators with no others, are left out. */
  balances: Map<string, Map<string, bigint>>;
  /** Per key, by creator. */
  prices: Map<string, bigint>;
}

/** `amount` keys leave `from` and reach `to`. A `total` paid for them sets the price. */
export type Meaning = Omit<Activity, "txHash" | "ledger"> & { from?: string; to?: string; total?: bigint };

// The builders say what each event means, so the truth does not depend on decoding it.
const meanings = new WeakMap<xdr.ScVal, Meaning>();

export function recordMeaning(eventValue: xdr.ScVal, meaning: Meaning): void {
  meanings.set(eventValue, meaning);
}

/** Folds the contract's successful events, as far as the builders made them, in chain order. */
export function tradeTruth(chain: Chain, contract: string): TradeTruth {
  const { activity, balances, prices }: TradeTruth = { activity: [], balances: new Map(), prices: new Map() };
  const adjust = (creator: string, owner: string, change: bigint): void => {
    const holders = balances.get(creator) ?? new Map<string, bigint>();
    const balance = (holders.get(owner) ?? 0n) + change;
    if (balance === 0n) holders.delete(owner);
    else holders.set(owner, balance);
    if (holders.size === 0) balances.delete(creator);
    else balances.set(creator, holders);
  };

  for (const { outerHash: hash, ledger, failed, operations } of chain.ledgers.flatMap(
    (each) => each.transactions,
  )) {
    if (failed) continue;
    for (const event of operations.flatMap((each) => (each.type === "invoke" && each.events) || [])) {
      const meaning = event.contract === contract ? meanings.get(event.value) : undefined;
      if (!meaning) continue;
      const { type, creator, actor, amount, from, to, total } = meaning;
      activity.push({ type, creator, actor, amount, txHash: hash, ledger });
      if (from) adjust(creator, from, -amount);
      if (to) adjust(creator, to, amount);
      if (total !== undefined && amount > 0n) prices.set(creator, total / amount);
    }
  }
  return { activity, balances, prices };
}
