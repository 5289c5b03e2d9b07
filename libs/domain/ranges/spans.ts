import { ledgerEnd, ledgerOf } from "../stellar/toid.ts";

/** The positions in (after, through]. */
export interface Span {
  after: bigint;
  through: bigint;
}

/** Stands for "no end yet". It is past every TOID, and one more still fits a Postgres bigint. */
export const OPEN_END = 2n ** 63n - 2n;

export const max = (a: bigint, b: bigint): bigint => (a > b ? a : b);
export const min = (a: bigint, b: bigint): bigint => (a < b ? a : b);

/** Sorted spans that neither touch nor overlap. */
export function union(...sets: (readonly Span[])[]): Span[] {
  const merged: Span[] = [];
  const sorted = merged.concat(...sets).sort((a, b) => Number(a.after - b.after));
  for (const { after, through } of sorted) {
    if (through <= after) continue;
    const last = merged.at(-1);
    if (last && after <= last.through) last.through = max(last.through, through);
    else merged.push({ after, through });
  }
  return merged;
}

/** The parts of a span that none of the sets holds. */
export function without(span: Span, ...sets: (readonly Span[])[]): Span[] {
  const rest: Span[] = [];
  let after = span.after;
  for (const taken of union(...sets)) {
    rest.push({ after, through: min(taken.after, span.through) });
    after = max(after, taken.through);
  }
  rest.push({ after, through: span.through });
  return rest.filter((part) => part.after < part.through);
}

export const contains = (set: readonly Span[], span: Span): boolean => without(span, set).length === 0;

/** How far the sets reach from a position without a break. */
export const reach = (from: bigint, ...sets: (readonly Span[])[]): bigint =>
  without({ after: from, through: OPEN_END }, ...sets)[0]?.after ?? OPEN_END;

export const overlap = (a: Span, b: Span): boolean => a.after < b.through && b.after < a.through;

/** The span from one position to another, both included. */
export const within = (first: bigint, last = first): Span => ({ after: first - 1n, through: last });

export const isEmpty = ({ after, through }: Span): boolean => through <= after;

/** A hole that ends inside a ledger ends at or just before a record that is known to exist, whatever a page says. */
export const endsAtRecord = ({ through }: Span): boolean =>
  through !== OPEN_END && through !== ledgerEnd(ledgerOf(through));

/** The part that two spans share, which may be empty. */
export const clip = (a: Span, b: Span): Span => ({
  after: max(a.after, b.after),
  through: min(a.through, b.through),
});
