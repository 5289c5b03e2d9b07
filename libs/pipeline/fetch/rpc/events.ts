import { max } from "../../../domain/ranges/spans.ts";
import { cursorAfter, parseEventId } from "../../../domain/stellar/event-id.ts";
import { lastWholeLedger, ledgerEnd, ledgerOf } from "../../../domain/stellar/toid.ts";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import type { SourceRecord } from "../../../platform/queues/jobs.ts";
import type { Urgency } from "../client/budget.ts";
import { placeRecords, withinSizeLimit } from "../client/paging.ts";
import { type Provider, ProviderError } from "../client/provider.ts";
import type { Page } from "../client/source.ts";
import { callRpc, RpcError } from "./client.ts";

const PAGE_LIMIT = 1000;

export interface EventQuery {
  filters: object[];
  after: bigint;
  /** The provider's first ledger, as last known. */
  oldest: number;
  urgency: Urgency;
  limit?: number;
  /** What a page must not end inside of. */
  unit: "operation" | "ledger";
}

interface Scan {
  events: SourceRecord[];
  cursor: string;
  /** For a short page, the last ledger that was scanned. It is the tip only if it says so. */
  scanned?: { ledger: number; isTip: boolean };
}

function scan(
  provider: Provider,
  { filters, after, urgency, limit: maxLimit = PAGE_LIMIT }: EventQuery,
  start: { cursor: string } | { startLedger: number },
): Promise<Scan> {
  return withinSizeLimit(maxLimit, async (limit) => {
    const paging =
      "cursor" in start ? { pagination: { ...start, limit } } : { ...start, pagination: { limit } };
    const { events, cursor, latestLedger } = await callRpc(
      provider,
      "getEvents",
      { filters, ...paging },
      urgency,
    );
    const end = parseEventId(cursor);
    if (!Array.isArray(events) || !end || typeof latestLedger !== "number")
      throw new ProviderError(provider, "sent a page without events or a cursor");
    // Read from the cursor rather than the count, since a provider may have a lower limit of its own.
    const ledger = ledgerOf(end.position - 1n);
    const isShort = end.position - 1n === ledgerEnd(ledger);
    const placed = placeRecords(
      provider,
      events,
      after,
      (event) => parseEventId(event.id)?.position,
      isShort ? ledgerEnd(ledger) : end.position,
    );
    return {
      events: placed,
      cursor: String(cursor),
      scanned: isShort ? { ledger, isTip: ledger >= latestLedger } : undefined,
    };
  });
}

/** A cursor at the end of a ledger that has just been pruned is refused, though nothing after it is lost. */
async function firstScan(provider: Provider, query: EventQuery): Promise<Scan> {
  const startLedger = lastWholeLedger(query.after) + 1;
  const isAtBorder = query.after === ledgerEnd(startLedger - 1);
  if (isAtBorder && startLedger <= query.oldest) return scan(provider, query, { startLedger });
  return scan(provider, query, { cursor: cursorAfter(query.after) }).catch((error: unknown) => {
    if (isAtBorder && error instanceof RpcError && error.held?.oldest === startLedger)
      return scan(provider, query, { startLedger });
    throw error;
  });
}

const idOf = ({ raw, after }: SourceRecord): string | undefined =>
  after === undefined && isFields(raw) ? String(raw.id) : undefined;

async function readUnits(
  provider: Provider,
  query: EventQuery,
): Promise<Pick<Page, "records" | "through" | "hasMore">> {
  const { after, unit } = query;
  const events: SourceRecord[] = [];
  const upTo = (through: bigint, hasMore: boolean): Pick<Page, "records" | "through" | "hasMore"> => ({
    records: events.filter(({ position }) => position <= through),
    through,
    hasMore,
  });
  for (let answer = await firstScan(provider, query), previous = ""; ; ) {
    const { scanned, cursor } = answer;
    // Ids are padded, so they compare as text. This drops what a repeated page brings again.
    for (const event of answer.events)
      if (event.position > after && (idOf(event) ?? "~") > previous) events.push(event);
    if (scanned && (scanned.isTip || ledgerEnd(scanned.ledger) > after))
      return upTo(max(after, ledgerEnd(scanned.ledger)), !scanned.isTip);
    const open = events.at(-1)?.position;
    if (open === undefined || cursor <= previous)
      throw new ProviderError(provider, "repeated an earlier page");
    const whole =
      unit === "ledger"
        ? ledgerEnd(ledgerOf(open) - 1)
        : events.findLast(({ position }) => position < open)?.position;
    if (whole !== undefined && whole > after) return upTo(whole, true);
    previous = cursor;
    answer = await scan(provider, query, { cursor });
  }
}

/** Reads on until at least one unit is whole, and leaves a split one for the next page. */
export async function readEvents(provider: Provider, query: EventQuery): Promise<Page> {
  const nothing: Page = {
    records: [],
    through: query.after,
    hasMore: false,
    isAnchored: true,
    isQuietAfter: false,
  };
  try {
    return { ...nothing, ...(await readUnits(provider, query)) };
  } catch (error) {
    if (!(error instanceof RpcError && error.held)) throw error;
    // Too old is a gap for the caller to record. Too new is a backend that is behind, or a start in the future.
    if (ledgerOf(query.after + 1n) < error.held.oldest)
      return { ...nothing, hasMore: true, firstHeld: error.held.oldest };
    if (ledgerOf(query.after + 1n) > error.held.latest) return nothing;
    throw error;
  }
}
