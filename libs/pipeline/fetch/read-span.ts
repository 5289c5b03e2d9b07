import type { StreamKind } from "../../domain/ranges/kind.ts";
import {
  contains,
  endsAtRecord,
  isEmpty,
  max,
  min,
  OPEN_END,
  type Span,
  within,
} from "../../domain/ranges/spans.ts";
import { isOperation, ledgerEnd, ledgerOf } from "../../domain/stellar/toid.ts";
import type { SourceRecord } from "../../platform/queues/jobs.ts";
import type { Urgency } from "./client/budget.ts";
import type { Followed, Page, Source } from "./client/source.ts";
import { extendToRun, firstPage } from "./pages.ts";
import type { SourcePool } from "./source-pool.ts";
import { ignoreProviderError, type TrackedSource } from "./tracked-source.ts";

export const NO_PROVIDER_WAIT_MS = 250;

export interface Reader {
  pool: SourcePool;
  /** The last ledger that may be read from a source, once its hashes have been checked. 0 if none may. */
  ceiling(member: TrackedSource, mustAsk?: boolean): Promise<number>;
}

export interface ReadRequest {
  kind: StreamKind;
  span: Span;
  quiet: readonly Span[];
  fetch(source: Source, after: bigint): Promise<Page>;
  /**
   * `resume` goes on from a record or a ledger's end, and vouches for all that follows. `revisit` starts
   * anywhere. `scout` looks ahead of the others, and vouches only from the first record that it finds.
   */
  manner: "resume" | "revisit" | "scout";
}

export const streamRequest = (
  stream: Followed & { quiet: Span[] },
  span: Span,
  urgency: Urgency,
  manner: ReadRequest["manner"] = "resume",
): ReadRequest => ({
  kind: stream.kind,
  span,
  quiet: manner === "resume" ? stream.quiet : [],
  fetch: (source, after) => source.read(stream, after, urgency),
  manner,
});

/** What one read settles about the start of a span. The three spans follow each other, and any may be empty. */
export interface Reading {
  member: TrackedSource;
  ceiling: number;
  unavailable: Span;
  complete: Span;
  quiet: Span;
  records: SourceRecord[];
  hasMore: boolean;
  /** The provider has ledgers past the ceiling. */
  isCut: boolean;
  /** It did not know the account, or its last record, so another provider may know better. */
  isDoubtful: boolean;
  firstPageMs: number;
}

/** Where a scout starts to vouch: it cannot tell whether a backend skipped anything before its first record. */
function scoutedFrom([first]: SourceRecord[], through: bigint): bigint {
  if (!first) return through;
  return first.after ?? first.position - 1n;
}

async function readFrom(member: TrackedSource, ceiling: number, request: ReadRequest): Promise<Reading> {
  const { span, manner } = request;
  const { oldest = 0, latest = 0 } = member.head ?? {};
  const end = min(span.through, ledgerEnd(ceiling));
  const skipPruned = (position: bigint, firstHeld: number): bigint =>
    max(position, min(ledgerEnd(firstHeld - 1), end));
  const asked = skipPruned(span.after, oldest);
  const startedAt = performance.now();
  const first = asked < end ? await firstPage(member, request, asked, ceiling) : undefined;
  const firstPageMs = performance.now() - startedAt;
  const page = first && (await extendToRun(member, request, first, end));

  // In order: `span.after`, what is pruned, `held`, what the page proves, `through`, what looks quiet, `end`.
  const held = skipPruned(asked, page?.firstHeld ?? 0);
  const reached = max(held, min(page?.through ?? held, end));
  const records = page?.records.filter(({ position }) => position > held && position <= reached) ?? [];
  const isCut = (page?.through ?? 0n) > ledgerEnd(ceiling);
  // A wallet's tail stays at its last record, which the next page can be anchored by.
  const keepsAnchor =
    isCut && span.through === OPEN_END && request.kind === "wallet" && isOperation(page?.through ?? 0n);
  const through = keepsAnchor ? (records.at(-1)?.position ?? held) : reached;
  const isScout = manner === "scout";
  const vouchedAfter = isScout && !page?.isAnchored ? max(held, scoutedFrom(records, through)) : held;
  const looksQuiet = !isScout && !endsAtRecord(span) && (keepsAnchor || page?.isQuietAfter);
  const showsNothing = page !== undefined && !page.isAnchored && records.length === 0;
  const lacksAnchor = manner === "resume" && isOperation(asked);
  return {
    member,
    ceiling,
    unavailable: { after: span.after, through: isScout ? span.after : held },
    complete: { after: vouchedAfter, through },
    // This head was learnt before the page, so on one backend the page is no older.
    quiet: { after: through, through: looksQuiet ? min(ledgerEnd(latest), end) : through },
    records,
    hasMore: (page?.hasMore ?? false) && reached < end,
    isCut,
    isDoubtful: showsNothing && (page.isUnknown === true || lacksAnchor),
    firstPageMs,
  };
}

const isBetter = (reading: Reading, best: Reading): boolean =>
  reading.unavailable.through < best.unavailable.through || (best.isDoubtful && !isEmpty(reading.complete));

/** Reads a page or a run from the start of a span, from the first provider that has it. Returns nothing if none is working. */
export async function readSpan(
  { pool, ceiling }: Reader,
  request: ReadRequest,
): Promise<Reading | undefined> {
  let best: Reading | undefined;
  const candidates = await pool.candidates(request.kind, ledgerOf(request.span.after + 1n));
  const wanted = Math.min(
    ledgerOf(request.span.through),
    Math.max(...candidates.map(({ head }) => head?.latest ?? 0)),
  );
  for (const member of candidates) {
    // Only the first choice is watched closely, so another's head may be some ledgers old.
    if (!member.isTrailing && (member.head?.latest ?? 0) < wanted)
      await member.refreshHead().catch(ignoreProviderError);
    const limit = await ceiling(member).catch(ignoreProviderError);
    const reading =
      limit && member.head ? await readFrom(member, limit, request).catch(ignoreProviderError) : undefined;
    if (!reading) continue;
    // A record where there was none is a backend catching up, or a ledger that has been replaced since its hash was taken.
    const [first] = reading.records;
    const isSurprise = first && contains(request.quiet, within(first.position));
    if (isSurprise && ((await ceiling(member, true).catch(ignoreProviderError)) ?? 0) < reading.ceiling)
      continue;
    const isSound = isEmpty(reading.unavailable) && !reading.isDoubtful;
    // A provider that has not reached the span has nothing to set against another's answer.
    const hasReachedSpan = ledgerEnd(reading.ceiling) > request.span.after;
    if (isSound && (!best || hasReachedSpan)) return reading;
    if (!best || isBetter(reading, best)) best = reading;
  }
  return best;
}
