// Invariant: a reading claims no more than its own answers prove, and nothing past a ledger whose hash is stored.
//
// Example: asked for ledgers 11 to 50, from a provider that holds 21 on and lists a last payment in 40.
// Then 11 to 20 are unavailable, the rest up to that payment is complete, and what follows it is quiet.

import {
  contains,
  endsAtRecord,
  isEmpty,
  max,
  min,
  OPEN_END,
  reach,
  type Span,
  within,
} from "../../domain/ranges/spans.ts";
import { isOperation, ledgerEnd, ledgerOf } from "../../domain/stellar/toid.ts";
import type { Page, Query, SourceRecord } from "./client/source.ts";
import { ignoreProviderError, type Provider } from "./provider.ts";
import type { SourcePool } from "./source-pool.ts";

const TRIES_AT_A_JUMP = 3;
/** Pages that follow at once are joined, since a job costs as much as some hundreds of records. */
const RUNS = { one: { records: 800, timeoutMs: 250 }, many: { records: 5000, timeoutMs: 2000 } };

export interface Reader {
  pool: SourcePool;
  /** The last ledger that may be read from a provider, once its hashes have been checked. 0 if none may. */
  ceiling(provider: Provider, mustAsk?: boolean): Promise<number>;
}

export interface ReadRequest extends Query {
  /** What has looked empty before. */
  quiet: readonly Span[];
  /**
   * `resume` goes on from a record or a ledger's end, and `revisit` starts anywhere. `sample` starts ahead
   * of what has been read, and is complete only from the first record that it finds.
   */
  manner: "resume" | "revisit" | "sample";
}

/** What one read shows of the start of a span. The three spans follow each other, and any may be empty. */
export interface Reading {
  provider: Provider;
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

/**
 * Horizon skips pruned history in silence, and one URL can front backends that hold different
 * ledgers. So a page that jumps is asked for again, and its provider's retention is checked after it.
 */
async function firstPage(provider: Provider, request: ReadRequest, ceiling: number): Promise<Page> {
  const { after, manner, quiet } = request;
  const firstUnseen = ledgerOf(reach(after, quiet) + 1n);
  const expectsAnchor = manner === "resume" && isOperation(after);
  const start = ({ firstListed = ceiling + 1 }: Page): number => firstListed;
  const jumps = (page: Page): boolean => !page.isAnchored && Math.min(start(page), ceiling) > firstUnseen;
  let page = await provider.read(request);
  if (manner === "sample" || request.limit) return page;
  // An empty page with no anchor to expect is what any quiet wallet gives.
  const isWorthRepeating = (page: Page): boolean =>
    manner === "resume" && jumps(page) && (expectsAnchor || page.firstListed !== undefined);
  for (let tries = 1; tries < TRIES_AT_A_JUMP && isWorthRepeating(page); tries++) {
    const again = await provider.read(request);
    if (again.isAnchored || start(again) < start(page)) page = again;
  }
  if (!jumps(page)) return page;
  // The last record seen is known to exist, so a page that starts later without it has skipped something.
  const { oldest } = await provider.refreshHead();
  const firstHeld = expectsAnchor && page.firstListed ? page.firstListed : Math.min(oldest, start(page));
  return firstHeld > ledgerOf(after + 1n) ? { ...page, firstHeld } : page;
}

async function extendToRun(provider: Provider, request: ReadRequest, first: Page): Promise<Page> {
  const { clock } = provider.source.client;
  const { records, timeoutMs } = request.addresses.size > 1 ? RUNS.many : RUNS.one;
  let run = first;
  for (const deadline = clock.now() + timeoutMs; run.records.length < records && clock.now() < deadline; ) {
    const canAnchor = isOperation(run.through) || (run.isAnchored && run.records.length > 0);
    if (!run.hasMore || run.firstHeld || !canAnchor || run.through >= request.through || request.limit) break;
    const next = await provider.read({ ...request, after: run.through }).catch(ignoreProviderError);
    if (!next?.isAnchored || next.firstHeld) break;
    run = { ...next, isAnchored: first.isAnchored, records: run.records.concat(next.records) };
  }
  return run;
}

async function readFrom(provider: Provider, ceiling: number, request: ReadRequest): Promise<Reading> {
  const { manner, kind } = request;
  const { clock } = provider.source.client;
  const { oldest = 0, latest = 0 } = provider.head ?? {};
  const end = min(request.through, ledgerEnd(ceiling));
  const skipPruned = (position: bigint, firstHeld: number): bigint =>
    max(position, min(ledgerEnd(firstHeld - 1), end));
  const asked = { ...request, after: skipPruned(request.after, oldest), through: end };
  const startedAt = clock.now();
  const first = isEmpty(asked) ? undefined : await firstPage(provider, asked, ceiling);
  const firstPageMs = clock.now() - startedAt;
  const page = first && (await extendToRun(provider, asked, first));

  // In order: `request.after`, what is pruned, `held`, what the page proves, `through`, what looks quiet, `end`.
  const held = skipPruned(asked.after, page?.firstHeld ?? 0);
  const reached = max(held, min(page?.through ?? held, end));
  const records = page?.records.filter(({ position }) => position > held && position <= reached) ?? [];
  const isCut = (page?.through ?? 0n) > ledgerEnd(ceiling);
  // A wallet's tail stays at its last record, which the next page can be anchored by.
  const keepsAnchor =
    isCut && request.through === OPEN_END && kind === "wallet" && isOperation(page?.through ?? 0n);
  const through = keepsAnchor ? (records.at(-1)?.position ?? held) : reached;
  const isSample = manner === "sample";
  const [found] = records;
  const sampledAfter = found ? BigInt(found.record.after ?? found.position - 1n) : through;
  const looksQuiet = !isSample && !endsAtRecord(request) && (keepsAnchor || page?.isQuietAfter);
  const showsNothing = page !== undefined && !page.isAnchored && records.length === 0;
  return {
    provider,
    ceiling,
    unavailable: { after: request.after, through: isSample ? request.after : held },
    complete: { after: isSample && !page?.isAnchored ? max(held, sampledAfter) : held, through },
    // This head was learnt before the page, so on one backend the page is no older.
    quiet: { after: through, through: looksQuiet ? min(ledgerEnd(latest), end) : through },
    records,
    hasMore: (page?.hasMore ?? false) && reached < end,
    isCut,
    isDoubtful:
      showsNothing && (page.isUnknown === true || (manner === "resume" && isOperation(asked.after))),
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
  const candidates = await pool.candidates(request.kind, ledgerOf(request.after + 1n));
  const wanted = Math.min(
    ledgerOf(request.through),
    Math.max(...candidates.map(({ head }) => head?.latest ?? 0)),
  );
  let best: Reading | undefined;
  let hasFailed = false;
  for (const provider of candidates) {
    // Only the first choice is watched closely, so another's head may be some ledgers old.
    if (!provider.isTrailing && (provider.head?.latest ?? 0) < wanted)
      await provider.refreshHead().catch(ignoreProviderError);
    const limit = await ceiling(provider).catch(ignoreProviderError);
    const isReady = request.urgency === "tip" || !provider.isBackingOff(request.urgency);
    const reading =
      limit &&
      provider.head &&
      isReady &&
      (await readFrom(provider, limit, request).catch(ignoreProviderError));
    hasFailed ||=
      !reading && (provider.head?.oldest ?? Number.POSITIVE_INFINITY) <= ledgerOf(request.after + 1n);
    if (!reading) continue;
    // A record where there was none is a backend catching up, or a ledger that has been replaced since its hash was taken.
    const [first] = reading.records;
    const isSurprise = first && contains(request.quiet, within(first.position));
    if (isSurprise && ((await ceiling(provider, true).catch(ignoreProviderError)) ?? 0) < reading.ceiling)
      continue;
    const isSound = isEmpty(reading.unavailable) && !reading.isDoubtful;
    // A provider that has not reached the span has nothing to set against another's answer.
    if (isSound && (!best || ledgerEnd(reading.ceiling) > request.after)) return reading;
    if (!best || isBetter(reading, best)) best = reading;
  }
  // History is not unavailable while a working provider holds it, and has only failed a page.
  return best && hasFailed && request.urgency !== "tip" && !isEmpty(best.unavailable) ? undefined : best;
}
