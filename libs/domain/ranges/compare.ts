export interface Comparison<Seen> {
  fresh: Seen[];
  /** Stored already, but without a position until now. */
  returned: Seen[];
  conflicts: { seen: Seen; cause: string }[];
}

export interface Sameness<Row> {
  /** The key of the second unique index. */
  positionOf(row: Row): string;
  /** What differs, unless it is a replay. */
  differenceBetween(stored: Row, seen: Row): string | undefined;
}

/**
 * Sorts what was read into new rows, returned ones, replays (left out) and conflicts. `positioned` are those of the
 * stored rows that hold a position in the stream's present epoch.
 */
export function compareWithStored<Row extends { id: string }, Seen extends Row>(
  seenRows: Seen[],
  stored: Row[],
  positioned: Row[],
  { positionOf, differenceBetween }: Sameness<Row>,
): Comparison<Seen> {
  const byId = new Map(stored.map((row) => [row.id, row]));
  const byPosition = new Map(positioned.map((row) => [positionOf(row), row]));
  const hasPosition = new Set(positioned.map(({ id }) => id));
  const comparison: Comparison<Seen> = { fresh: [], returned: [], conflicts: [] };
  for (const seen of seenRows) {
    const occupant = byPosition.get(positionOf(seen));
    const known = byId.get(seen.id) ?? occupant;
    const difference = known && differenceBetween(known, seen);
    if (known && !difference && hasPosition.has(known.id)) continue;
    if (difference) {
      comparison.conflicts.push({ seen, cause: `differs from ${known.id} in ${difference}` });
    } else if (occupant) {
      comparison.conflicts.push({ seen, cause: `is at the position of ${occupant.id}` });
    } else {
      (known ? comparison.returned : comparison.fresh).push(seen);
      hasPosition.add(seen.id);
      byId.set(seen.id, seen);
      byPosition.set(positionOf(seen), seen);
    }
  }
  return comparison;
}
