import { ProviderError } from "../sources/provider.ts";
import type { Head, Page, SourceRecord, StreamKind } from "../sources/source.ts";
import type { SourcePool, TrackedSource } from "../sources/source-pool.ts";
import { isOperation, ledgerEnd, ledgerOf } from "../stellar/toid.ts";
import { earlier, later, reach, type Span } from "../streams/spans.ts";

/** What one page settles about the start of a span. The three spans follow each other, and any may be empty. */
export interface Reading {
  provider: string;
  /** The provider's newest ledger before the page. */
  tip: number;
  unavailable: Span;
  complete: Span;
  quiet: Span;
  records: SourceRecord[];
  hasMore: boolean;
}

const TRIES_FOR_AN_ANCHOR = 3;
const RUN_RECORDS = 500;
const RUN_PATIENCE_MS = 250;

/**
 * A page that lacks the last record seen, which the provider claims to hold, came from a backend
 * that is pruned or behind. Another try may reach a better one.
 */
async function readPage(member: TrackedSource, head: Head, address: string, after: bigint): Promise<Page> {
  const expectsAnchor = isOperation(after) && head.oldest <= ledgerOf(after);
  for (let tries = 1; ; tries++) {
    const page = await member.call((source) => source.read(address, after));
    if (page.isAnchored || !expectsAnchor || page.records.length === 0 || tries === TRIES_FOR_AN_ANCHOR)
      return page;
  }
}

/** Adds the pages that follow at once, since a job's own cost is that of some hundreds of records. */
async function extend(member: TrackedSource, address: string, page: Page, through: bigint): Promise<Page> {
  const deadline = Date.now() + RUN_PATIENCE_MS;
  let run = page;
  while (
    run.hasMore &&
    !run.firstHeld &&
    run.through < through &&
    run.records.length < RUN_RECORDS &&
    Date.now() < deadline
  ) {
    const next = await member.call((source) => source.read(address, run.through)).catch(() => undefined);
    if (!next?.isAnchored || next.firstHeld) break;
    run = { ...next, records: run.records.concat(next.records), isAnchored: page.isAnchored };
  }
  return run;
}

/** Reads a page, or a run of them, from the start of a span. Returns nothing if no provider is working. */
export async function readSpan(
  pool: SourcePool,
  stream: { address: string; kind: StreamKind; quiet: Span[] },
  span: Span,
): Promise<Reading | undefined> {
  const firstUnseen = ledgerOf(reach(span.after, stream.quiet) + 1n);
  const choice = await pool.choose(stream.kind, firstUnseen);
  if (!choice) return undefined;
  // This head was learnt before the page, so the page is not older than it on the same backend.
  const { member, head } = choice;
  try {
    const page = await extend(
      member,
      stream.address,
      await readPage(member, head, stream.address, span.after),
      span.through,
    );
    const firstShown = page.records[0] ? ledgerOf(page.records[0].position) : head.latest;
    let after = span.after;
    if (page.firstHeld || (!page.isAnchored && firstShown > firstUnseen)) {
      // Horizon skips pruned history in silence, so its retention is checked after the page.
      const { oldest } = await member.refreshHead();
      const firstHeld = page.firstHeld ?? Math.min(oldest, firstShown);
      if (firstHeld > firstUnseen || page.firstHeld) {
        const other = await pool.choose(stream.kind, firstUnseen);
        if (other && other.member !== member && other.head.oldest < firstHeld)
          return readSpan(pool, stream, span);
        after = earlier(ledgerEnd(firstHeld - 1), span.through);
      }
    }
    const through = later(after, earlier(page.through, span.through));
    // A hole that ends at a record is not quiet, whatever a page says: that record is known to exist.
    const canBeQuiet =
      page.isQuietAfter && !(isOperation(span.through) && span.through < ledgerEnd(head.latest));
    return {
      provider: member.name,
      tip: head.latest,
      unavailable: { after: span.after, through: after },
      complete: { after, through },
      quiet: {
        after: through,
        through: canBeQuiet ? earlier(ledgerEnd(head.latest), span.through) : through,
      },
      records: page.records.filter(({ position }) => position > after && position <= through),
      hasMore: page.hasMore && through < span.through,
    };
  } catch (error) {
    if (error instanceof ProviderError) return undefined;
    throw error;
  }
}
