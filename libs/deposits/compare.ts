import type { AttributedArrival } from "./deposit.ts";
import { differenceBetween } from "./identity.ts";

export interface Comparison<Seen> {
  fresh: Seen[];
  conflicts: { seen: Seen; cause: string }[];
}

const positionOf = ({ operationId, rank, asset }: AttributedArrival): string =>
  `${operationId} ${rank} ${asset}`;

/**
 * Sorts what was read into new deposits, replays (left out) and conflicts. `placed` are those of the
 * stored deposits that hold a position in the stream's present epoch.
 */
export function compareWithStored<Seen extends AttributedArrival>(
  seenDeposits: Seen[],
  stored: AttributedArrival[],
  placed: AttributedArrival[],
): Comparison<Seen> {
  const byId = new Map(stored.map((deposit) => [deposit.id, deposit]));
  const byPosition = new Map(placed.map((deposit) => [positionOf(deposit), deposit]));
  const comparison: Comparison<Seen> = { fresh: [], conflicts: [] };
  for (const seen of seenDeposits) {
    const known = byId.get(seen.id) ?? byPosition.get(positionOf(seen));
    const difference = known && differenceBetween(known, seen);
    if (difference) {
      comparison.conflicts.push({ seen, cause: `differs from deposit ${known.id} in ${difference}` });
    } else if (!known) {
      comparison.fresh.push(seen);
      byId.set(seen.id, seen);
      byPosition.set(positionOf(seen), seen);
    }
  }
  return comparison;
}
