import type { Span } from "../ranges/spans.ts";
import { type AttributedArrival, isBurn } from "./deposit.ts";
import { differenceBetween } from "./identity.ts";

export interface Difference {
  kind: "missing" | "extra" | "differing" | "unreadable";
  position: bigint;
  deposit?: AttributedArrival;
  detail: string | null;
}

/** Compares what a provider lists in a span with the rows that stand there or have the same ids. */
export function differencesBetween(
  standing: AttributedArrival[],
  onChain: AttributedArrival[],
  unreadable: { position: string; unreadable: string }[],
  { after, through }: Span,
  showsBurns: boolean,
): { stored: AttributedArrival[]; differences: Difference[] } {
  const stored = standing.filter(
    (row) => row.operationId > after && row.operationId <= through && (showsBurns || !isBurn(row)),
  );
  const rows = new Map(standing.map((row) => [row.id, row]));
  const listed = new Set([...onChain.map(({ id }) => id), ...unreadable.map(({ position }) => position)]);
  const about = (
    kind: Difference["kind"],
    deposit: AttributedArrival,
    detail: string | null = null,
  ): Difference => ({
    kind,
    position: deposit.operationId,
    deposit,
    detail,
  });
  const differences: Difference[] = [
    ...onChain.flatMap((seen) => {
      const row = rows.get(seen.id);
      if (!row) return about("missing", seen);
      const moved =
        row.operationId !== seen.operationId && `TOID: ${row.operationId} stored, ${seen.operationId} seen`;
      const detail = differenceBetween(row, seen) ?? moved;
      return detail ? about("differing", seen, detail) : [];
    }),
    ...stored
      .filter(({ id, operationId }) => !listed.has(id) && !listed.has(String(operationId)))
      .map((row) => about("extra", row)),
    ...unreadable.map(({ position, unreadable: detail }) => ({
      kind: "unreadable" as const,
      position: BigInt(position),
      detail,
    })),
  ];
  return { stored, differences: differences.sort((a, b) => Number(a.position - b.position)) };
}
