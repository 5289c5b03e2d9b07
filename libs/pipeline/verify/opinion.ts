import { MAX_REWIND_LEDGERS } from "../../store/history/checkpoints.ts";
import type { Checkpoint } from "../../store/schema/history.ts";
import type { TrackedSource } from "../fetch/tracked-source.ts";

/** What one provider says of the stored history. Being behind, pruned or silent is no opinion. */
export type Opinion =
  | { kind: "agrees"; through: number }
  /** It has the same history up to `shared`, if any, and another from `differs` at the latest. */
  | { kind: "differs"; shared: number | undefined; differs: number }
  | { kind: "fell_back"; shared: number | undefined; latest: number };

/** Hashes chain, so those that differ are all newer than those that match. */
async function findFork(member: TrackedSource, held: Checkpoint[]): Promise<Opinion | undefined> {
  let [differing, matching] = [0, held.length];
  while (matching - differing > 1) {
    // Changes are nearly always shallow, so the search starts at the top.
    const next = Math.min(differing * 2 + 1, Math.floor((differing + matching) / 2));
    const seen = await member.ledger(held[next]?.sequence ?? 0);
    if (!seen) return undefined;
    if (seen.hash === held[next]?.hash) matching = next;
    else differing = next;
  }
  return { kind: "differs", shared: held[matching]?.sequence, differs: held[differing]?.sequence ?? 0 };
}

/** One request when all is well. `older` gives every checkpoint, newest first. */
export async function opinionOf(
  member: TrackedSource,
  newest: Checkpoint,
  older: () => Promise<Checkpoint[]>,
): Promise<Opinion | undefined> {
  if (!member.head) await member.refreshHead();
  if ((await member.ledger(newest.sequence))?.hash === newest.hash)
    return { kind: "agrees", through: newest.sequence };

  // Thorough, so that a provider which has moved to another network is refused rather than believed.
  const { oldest, latest, latestClosedAt } = await member.refreshHead(true);
  const all = await older();
  const held = all.filter(({ sequence }) => sequence >= oldest && sequence <= latest);
  const [top] = held;
  const seen = top && (await member.ledger(top.sequence));
  if (seen && seen.hash !== top.hash) return findFork(member, held);

  // A provider that is only behind shows an old tip. A low one that closed later than ours is on another chain.
  const isImpossible = latestClosedAt > newest.closedAt || latest < (all.at(-1)?.sequence ?? 0);
  if (latest < newest.sequence - MAX_REWIND_LEDGERS && isImpossible)
    return { kind: "fell_back", shared: seen?.sequence, latest };
  return seen && { kind: "agrees", through: seen.sequence };
}
