import { max } from "../../../domain/ranges/spans.ts";
import { cursorAfter, parseEventId } from "../../../domain/stellar/event-id.ts";
import { ledgerEnd, ledgerOf } from "../../../domain/stellar/toid.ts";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import { type Listed, withPositions } from "../client/paging.ts";
import { type ProviderClient, ProviderError } from "../client/provider-client.ts";
import type { Page, Query } from "../client/source.ts";
import { callRpc, RpcError } from "./client.ts";

const PAGE_LIMIT = 1000;
/** RPC scans no more than this in one request. */
const MAX_LEDGERS = 10_000;

interface EventQuery extends Pick<Query, "after" | "through" | "urgency"> {
  filters: object[];
  pageLimit?: number;
  /** What a page must not end inside of. */
  unit: "operation" | "ledger";
}

export type EventPage = Omit<Page, "records"> & { events: Listed[] };

interface Scan {
  events: Listed[];
  cursor: string;
  /** For a short page, the last ledger that was scanned. */
  scanned?: { ledger: number; isTip: boolean };
}

/** A cursor cannot have an end ledger beside it, so a scan starts from one only where it must, or may be long. */
function scan(client: ProviderClient, query: EventQuery, from?: string): Promise<Scan> {
  const { filters, after, through, urgency, pageLimit = PAGE_LIMIT } = query;
  return client.page("events", urgency, async (scaled) => {
    const [limit, ledgers, startLedger] = [scaled(pageLimit), scaled(MAX_LEDGERS), ledgerOf(after + 1n)];
    const isInsideLedger = after > ledgerEnd(startLedger - 1);
    const start = from ?? (isInsideLedger && ledgers === MAX_LEDGERS ? cursorAfter(after) : undefined);
    const endLedger = Math.min(ledgerOf(through) + 1, startLedger + ledgers);
    const paging = start
      ? { pagination: { cursor: start, limit } }
      : { startLedger, endLedger, pagination: { limit } };
    const { events, cursor, latestLedger } = await callRpc(
      client,
      "getEvents",
      { filters, ...paging },
      urgency,
    );
    const end = parseEventId(cursor);
    if (!Array.isArray(events) || !end || typeof latestLedger !== "number")
      throw new ProviderError(client, "sent a page without events or a cursor");
    // Read from the cursor rather than the count, since a provider may have a lower limit of its own.
    const ledger = ledgerOf(end.position - 1n);
    const isShort = end.position - 1n === ledgerEnd(ledger);
    const positionOf = (event: { id?: unknown }): bigint | undefined => parseEventId(event.id)?.position;
    return {
      events: withPositions(client, events, after, positionOf, isShort ? ledgerEnd(ledger) : end.position),
      cursor: String(cursor),
      scanned: isShort ? { ledger, isTip: ledger >= latestLedger } : undefined,
    };
  });
}

const idOf = ({ raw, after }: Listed): string | undefined =>
  after === undefined && isFields(raw) ? String(raw.id) : undefined;

/** Reads on until at least one unit is whole, and leaves a split one for the next page. */
export async function readEvents(client: ProviderClient, query: EventQuery): Promise<EventPage> {
  const { after, unit } = query;
  const events: Listed[] = [];
  const upTo = (through: bigint, hasMore: boolean): EventPage => ({
    events: events.filter(({ position }) => position <= through),
    through,
    hasMore,
    isAnchored: true,
    isQuietAfter: false,
  });
  try {
    for (let previous: string | undefined; ; ) {
      const { scanned, cursor, events: listed } = await scan(client, query, previous);
      // Ids are padded, so they compare as text. This drops what a repeated page brings again.
      for (const event of listed)
        if (event.position > after && (idOf(event) ?? "~") > (previous ?? "")) events.push(event);
      if (scanned && (scanned.isTip || ledgerEnd(scanned.ledger) > after))
        return upTo(max(after, ledgerEnd(scanned.ledger)), !scanned.isTip);
      if (cursor <= (previous ?? "")) throw new ProviderError(client, "repeated an earlier page");
      const open = events.at(-1)?.position ?? after;
      const whole =
        unit === "ledger"
          ? ledgerEnd(ledgerOf(open) - 1)
          : events.findLast(({ position }) => position < open)?.position;
      if (whole !== undefined && whole > after) return upTo(whole, true);
      previous = events.length > 0 ? cursor : cursorAfter(after);
    }
  } catch (error) {
    if (!(error instanceof RpcError && error.held)) throw error;
    // Too old is a gap for the caller to record. Too new is a backend that is behind, or a start in the future.
    if (ledgerOf(after + 1n) < error.held.oldest)
      return { ...upTo(after, true), firstHeld: error.held.oldest };
    if (ledgerOf(after + 1n) > error.held.latest) return upTo(after, false);
    throw error;
  }
}
