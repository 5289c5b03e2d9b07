import { cursorAfter, parseEventId } from "../stellar/event-id.ts";
import { lastWholeLedger, ledgerEnd, ledgerOf } from "../stellar/toid.ts";
import { later } from "../streams/spans.ts";
import { isFields } from "../streams/unreadable.ts";
import { placeRecords, withinSizeLimit } from "./paging.ts";
import { type Provider, ProviderError } from "./provider.ts";
import { callRpc, RpcError } from "./rpc-client.ts";
import type { Page, SourceRecord } from "./source.ts";

const PAGE_LIMIT = 1000;

type Start = { cursor: string } | { startLedger: number };

interface Scan {
  events: SourceRecord[];
  cursor: string;
  /** For a short page, the last ledger that was scanned. It is the tip only if it says so. */
  scanned?: { ledger: number; isTip: boolean };
}

function scan(provider: Provider, filters: object[], start: Start): Promise<Scan> {
  return withinSizeLimit(PAGE_LIMIT, async (limit) => {
    const paging =
      "cursor" in start ? { pagination: { ...start, limit } } : { ...start, pagination: { limit } };
    const { events, cursor, latestLedger } = await callRpc(provider, "getEvents", { filters, ...paging });
    const end = parseEventId(cursor);
    if (!Array.isArray(events) || !end || typeof latestLedger !== "number")
      throw new ProviderError(provider, "sent a page without events or a cursor");
    const placed = placeRecords(provider, events, (event) => parseEventId(event.id)?.position);
    for (const raw of events.slice(placed.length)) placed.push({ position: end.position - 1n, raw });
    // Read from the cursor rather than the count, since a provider may have a lower limit of its own.
    const ledger = ledgerOf(end.position - 1n);
    const isShort = end.position - 1n === ledgerEnd(ledger);
    return {
      events: placed,
      cursor: String(cursor),
      scanned: isShort ? { ledger, isTip: ledger >= latestLedger } : undefined,
    };
  });
}

/** A cursor at the end of a ledger that has just been pruned is refused, though nothing after it is lost. */
async function firstScan(
  provider: Provider,
  filters: object[],
  after: bigint,
  oldest: number,
): Promise<Scan> {
  const startLedger = lastWholeLedger(after) + 1;
  const isAtBorder = after === ledgerEnd(startLedger - 1);
  if (isAtBorder && startLedger <= oldest) return scan(provider, filters, { startLedger });
  return scan(provider, filters, { cursor: cursorAfter(after) }).catch((error: unknown) => {
    if (isAtBorder && error instanceof RpcError && error.held?.oldest === startLedger)
      return scan(provider, filters, { startLedger });
    throw error;
  });
}

/** Reads on until at least one operation is whole, and leaves a split one for the next page. */
export async function readEvents(
  provider: Provider,
  filters: object[],
  after: bigint,
  oldest: number,
): Promise<Page> {
  const page = { records: [], through: after, hasMore: false, isAnchored: true, isQuietAfter: false };
  try {
    const events: SourceRecord[] = [];
    for (let answer = await firstScan(provider, filters, after, oldest); ; ) {
      const lastId = idOf(events.at(-1));
      events.push(
        ...answer.events.filter(
          (event) => event.position > after && (!lastId || (idOf(event) ?? "~") > lastId),
        ),
      );
      const { scanned, cursor } = answer;
      if (scanned && (scanned.isTip || ledgerEnd(scanned.ledger) > after)) {
        // A lagging backend may have scanned less than an earlier one showed.
        const through = later(after, ledgerEnd(scanned.ledger));
        return {
          ...page,
          records: events.filter(({ position }) => position <= through),
          through,
          hasMore: !scanned.isTip,
        };
      }
      const open = events.at(-1)?.position;
      if (open === undefined || idOf(events.at(-1)) === lastId)
        throw new ProviderError(provider, "repeated an earlier page");
      const whole = events.filter(({ position }) => position < open);
      const last = whole.at(-1);
      if (last) return { ...page, records: whole, through: last.position, hasMore: true };
      answer = await scan(provider, filters, { cursor });
    }
  } catch (error) {
    if (!(error instanceof RpcError && error.held)) throw error;
    // Too old is a gap for the caller to record. Too new is a backend that is behind, or a start in the future.
    if (ledgerOf(after + 1n) < error.held.oldest)
      return { ...page, hasMore: true, firstHeld: error.held.oldest };
    if (ledgerOf(after + 1n) > error.held.latest) return page;
    throw error;
  }
}

const idOf = (event: SourceRecord | undefined): string | undefined =>
  isFields(event?.raw) && typeof event.raw.id === "string" ? event.raw.id : undefined;
