import { lastWholeLedger, ledgerEnd, ledgerOf } from "../stellar/toid.ts";
import { OPEN_END, reach, type Span, union, without } from "./spans.ts";

/** What is known of one stream's history. Workers commit out of order, so these are sets. */
export interface Progress {
  /** The stream begins right after this position. */
  start: bigint;
  /** Read and committed, whether or not anything was there. */
  covered: Span[];
  /** History that no provider had. */
  gaps: Span[];
  /** Shown empty by a short page. A lagging backend can give one, so it is still read. */
  quiet: Span[];
}

/** What a read or a commit adds. `unavailable` becomes a gap, except where it is covered or quiet. */
export type ProgressChange = Partial<Record<"covered" | "quiet" | "unavailable", Span[]>>;

/** `advanceStreams` does the same in SQL, and a test keeps the two equal. */
export function applyChange<Stream extends Progress>(stream: Stream, change: ProgressChange): Stream {
  const covered = union(stream.covered, change.covered ?? []);
  const quiet = union(stream.quiet, change.quiet ?? []).flatMap((span) => without(span, covered));
  const gaps = union(stream.gaps, change.unavailable ?? []).flatMap((span) => without(span, covered, quiet));
  return { ...stream, covered, quiet, gaps };
}

/** Everything up to here is committed or a visible gap. */
export const cursorOf = ({ start, covered, gaps }: Progress): bigint => reach(start, covered, gaps);

export const cursorLedgerOf = ({ start, covered, gaps, quiet }: Progress): number =>
  lastWholeLedger(reach(start, covered, gaps, quiet));

/** What is still to be read, in order. The last span is the tail, which has no end. */
export const unread = ({ start, covered, gaps }: Progress, underWay: readonly Span[]): Span[] =>
  without({ after: start, through: OPEN_END }, covered, gaps, underWay);

export const ledgersOf = ({ after, through }: Span): { from_ledger: number; to_ledger: number } => ({
  from_ledger: ledgerOf(after + 1n),
  to_ledger: ledgerOf(through),
});

/** How many ledgers up to a tip are neither read nor known to be quiet. */
export const ledgersLeft = ({ start, covered, gaps, quiet }: Progress, tip: number): number =>
  without({ after: start, through: ledgerEnd(tip) }, covered, gaps, quiet).reduce(
    (sum, { after, through }) => sum + lastWholeLedger(through) - lastWholeLedger(after),
    0,
  );
