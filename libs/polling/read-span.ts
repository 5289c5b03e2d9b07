import type { Urgency } from "../sources/budget.ts";
import type { Page, Source, SourceRecord, StreamKind } from "../sources/source.ts";
import type { SourcePool } from "../sources/source-pool.ts";
import { type TrackedSource, unanswered } from "../sources/tracked-source.ts";
import { isOperation, ledgerEnd, ledgerOf } from "../stellar/toid.ts";
import { earlier, isEmpty, later, OPEN_END, reach, type Span } from "../streams/spans.ts";

export interface Reader {
  pool: SourcePool;
  /** The last ledger that may be read from a source, once its hashes have been checked. 0 if none may. */
  ceiling(member: TrackedSource): Promise<number>;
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
  stream: { kind: StreamKind; address: string; quiet: Span[] },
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

const TRIES_AT_A_JUMP = 3;
const RUN_RECORDS = 500;
const RUN_PATIENCE_MS = 250;

/** Adds the pages that follow at once, since a job's own cost is that of some hundreds of records. */
async function extend(
  member: TrackedSource,
  { fetch }: ReadRequest,
  page: Page,
  through: bigint,
): Promise<Page> {
  const deadline = Date.now() + RUN_PATIENCE_MS;
  let run = page;
  while (
    run.hasMore &&
    !run.firstHeld &&
    isOperation(run.through) &&
    run.through < through &&
    run.records.length < RUN_RECORDS &&
    Date.now() < deadline
  ) {
    const next = await member.call((source) => fetch(source, run.through)).catch(unanswered);
    if (!next?.isAnchored || next.firstHeld) break;
    run = {
      ...run,
      records: run.records.concat(next.records),
      through: next.through,
      hasMore: next.hasMore,
      isQuietAfter: next.isQuietAfter,
    };
  }
  return run;
}

/**
 * Horizon skips pruned history in silence, and one URL can front backends that hold different
 * ledgers. So a page that jumps is asked for again, and its provider's retention is checked after it.
 */
async function firstPage(
  member: TrackedSource,
  request: ReadRequest,
  after: bigint,
  ceiling: number,
): Promise<Page> {
  const { fetch, manner, quiet } = request;
  const firstUnseen = ledgerOf(reach(after, quiet) + 1n);
  const expectsAnchor = manner === "resume" && isOperation(after);
  const start = ({ firstListed = ceiling + 1 }: Page): number => firstListed;
  const jumps = (page: Page): boolean => !page.isAnchored && Math.min(start(page), ceiling) > firstUnseen;
  let page = await member.call((source) => fetch(source, after));
  if (manner === "scout") return page;
  for (
    let tries = 1;
    manner === "resume" && tries < TRIES_AT_A_JUMP && jumps(page) && (expectsAnchor || page.firstListed);
    tries++
  ) {
    const again = await member.call((source) => fetch(source, after));
    if (again.isAnchored || start(again) < start(page)) page = again;
  }
  if (!jumps(page)) return page;
  // The last record seen is known to exist, so a page that starts later without it has skipped something.
  const { oldest } = await member.refreshHead();
  const firstHeld = expectsAnchor && page.firstListed ? page.firstListed : Math.min(oldest, start(page));
  return firstHeld > ledgerOf(after + 1n) ? { ...page, firstHeld } : page;
}

async function readFrom(member: TrackedSource, ceiling: number, request: ReadRequest): Promise<Reading> {
  const { span, manner } = request;
  const { oldest = 0, latest = 0 } = member.head ?? {};
  const end = earlier(span.through, ledgerEnd(ceiling));
  const past = (position: bigint, firstHeld: number): bigint =>
    later(position, earlier(ledgerEnd(firstHeld - 1), end));
  const asked = past(span.after, oldest);
  const startedAt = performance.now();
  const first = asked < end ? await firstPage(member, request, asked, ceiling) : undefined;
  const firstPageMs = performance.now() - startedAt;
  const page = first && (await extend(member, request, first, end));

  const held = past(asked, page?.firstHeld ?? 0);
  const reached = later(held, earlier(page?.through ?? held, end));
  const records = page?.records.filter(({ position }) => position > held && position <= reached) ?? [];
  const isCut = (page?.through ?? 0n) > ledgerEnd(ceiling);
  // A wallet's tail stays at its last record, which the next page can be anchored by.
  const keepsAnchor =
    isCut && span.through === OPEN_END && request.kind === "wallet" && isOperation(page?.through ?? 0n);
  const through = keepsAnchor ? (records.at(-1)?.position ?? held) : reached;
  const scouted =
    manner === "scout" && !page?.isAnchored
      ? (records[0]?.after ?? (records[0]?.position ?? through + 1n) - 1n)
      : held;
  // A hole that ends inside a ledger ends at a record that is known to exist, whatever a page says.
  const mayBeQuiet =
    manner !== "scout" && (span.through === OPEN_END || span.through === ledgerEnd(ledgerOf(span.through)));
  return {
    member,
    ceiling,
    unavailable: { after: span.after, through: manner === "scout" ? span.after : held },
    complete: { after: later(held, scouted), through },
    // This head was learnt before the page, so on one backend the page is no older.
    quiet: {
      after: through,
      through: (keepsAnchor || page?.isQuietAfter) && mayBeQuiet ? earlier(ledgerEnd(latest), end) : through,
    },
    records,
    hasMore: (page?.hasMore ?? false) && reached < end,
    isCut,
    isDoubtful:
      page !== undefined &&
      !page.isAnchored &&
      records.length === 0 &&
      (page.isUnknown === true || (manner === "resume" && isOperation(asked))),
    firstPageMs,
  };
}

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
      await member.refreshHead().catch(unanswered);
    const limit = await ceiling(member).catch(unanswered);
    const reading =
      limit && member.head ? await readFrom(member, limit, request).catch(unanswered) : undefined;
    if (!reading) continue;
    if (
      isEmpty(reading.unavailable) &&
      !reading.isDoubtful &&
      (!best || ledgerEnd(reading.ceiling) > request.span.after)
    )
      return reading;
    if (
      !best ||
      reading.unavailable.through < best.unavailable.through ||
      (best.isDoubtful && !isEmpty(reading.complete))
    )
      best = reading;
  }
  return best;
}
