import type { Chain } from "./chain.ts";
import type { Ledger } from "./model.ts";

/** Returns a getter for an index that catches up with the chain when asked, and starts over after a fork. */
export function followChain<Index extends { add(ledger: Ledger): void }>(
  chain: Chain,
  create: () => Index,
): () => Index {
  const start = () => ({ index: create(), fork: chain.fork, next: chain.firstLedger });
  let state = start();
  return () => {
    if (state.fork !== chain.fork) state = start();
    while (state.next <= chain.latestLedger) state.index.add(chain.ledger(state.next++));
    return state.index;
  };
}

/** Binary search: the first position from which `isReached` holds, or the length. */
export function firstWhere<T>(sorted: readonly T[], isReached: (item: T) => boolean): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isReached(sorted[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  const list = lists.get(key);
  if (!list) lists.set(key, [item]);
  else if (list.at(-1) !== item) list.push(item);
}
