import type { View } from "../../domain/trust/judge.ts";
import { MAX_REWIND_LEDGERS } from "../../domain/trust/trust.ts";
import type { Checkpoint } from "../../store/schema/history.ts";
import type { Queries } from "../../store/store.ts";
import { ignoreProviderError, type Provider } from "../fetch/provider.ts";

export const silent = ({ name }: Provider): View => ({ provider: name, kind: "silent", shared: 0 });

/** Hashes chain, so those that differ are all newer than those that match. */
async function findFork(provider: Provider, held: Checkpoint[]): Promise<View | undefined> {
  let [differing, matching] = [0, held.length];
  while (matching - differing > 1) {
    // Changes are nearly always shallow, so the search starts at the top.
    const next = Math.min(differing * 2 + 1, Math.floor((differing + matching) / 2));
    const seen = await provider.ledger(held[next]?.sequence ?? 0);
    if (!seen) return undefined;
    if (seen.hash === held[next]?.hash) matching = next;
    else differing = next;
  }
  return {
    provider: provider.name,
    kind: "diverges",
    shared: held[matching]?.sequence ?? 0,
    from: held[differing]?.sequence ?? 0,
  };
}

async function ask(store: Queries, provider: Provider, newest: Checkpoint): Promise<View | undefined> {
  const { name } = provider;
  if (!provider.head) await provider.refreshHead();
  if ((await provider.ledger(newest.sequence))?.hash === newest.hash)
    return { provider: name, kind: "agrees", shared: newest.sequence };

  // Thorough, so that a provider which has moved to another network is refused rather than believed.
  const { oldest, latest, latestClosedAt } = await provider.refreshHead(true);
  if (oldest > newest.sequence) return { provider: name, kind: "pruned", shared: 0 };
  const all = await store.allCheckpoints();
  const held = all.filter(
    ({ sequence }) => sequence >= oldest && sequence <= Math.min(latest, newest.sequence),
  );
  const [top] = held;
  const seen = top && (await provider.ledger(top.sequence));
  if (seen && seen.hash !== top.hash) return findFork(provider, held);

  // A provider that is only behind shows an old tip. A low one that closed later than ours is on another chain.
  const isImpossible = latestClosedAt > newest.closedAt || latest < (all.at(-1)?.sequence ?? 0);
  if (latest < newest.sequence - MAX_REWIND_LEDGERS && isImpossible)
    return { provider: name, kind: "fell_back", shared: seen?.sequence ?? 0, latest };
  return seen && { provider: name, kind: "agrees", shared: seen.sequence };
}

/** What a provider shows of the stored hashes up to one. It takes one request when all is well. */
export const viewOf = async (store: Queries, provider: Provider, newest: Checkpoint): Promise<View> =>
  (await ask(store, provider, newest).catch(ignoreProviderError)) ?? silent(provider);
