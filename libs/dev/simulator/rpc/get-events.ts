import { ledgerEnd, ledgerOf, toid } from "../../../domain/stellar/toid.ts";
import { firstWhere } from "../chain-index.ts";
import { lacksClassicEvents, type View } from "../faults.ts";
import { checkFilters, type EventFilter, matchesFilters } from "./event-filters.ts";
import { type EventLog, eventId, type LoggedEvent } from "./event-log.ts";
import {
  INVALID_PARAMS,
  INVALID_REQUEST,
  limitOf,
  overProcessingLimit,
  type PagedParams,
  RpcError,
  retentionOf,
} from "./protocol.ts";

export interface EventsParams extends PagedParams {
  /** Exclusive. */
  endLedger?: number;
  filters?: EventFilter[];
}

const MAX_LEDGERS_SCANNED = 10_000;
const PROCESSING_LIMIT_MS = 10_000;

const endOfLedger = (ledger: number): string => eventId(ledgerEnd(ledger), 2 ** 32 - 1);

/** The first ledger to scan, and the id that events must exceed. */
function startOf({ startLedger = 0, endLedger, pagination }: EventsParams): {
  ledger: number;
  after: string;
} {
  if (!pagination?.cursor) {
    if (!Number.isInteger(startLedger) || startLedger <= 0) {
      throw new RpcError(INVALID_PARAMS, "startLedger must be positive");
    }
    return { ledger: startLedger, after: endOfLedger(startLedger - 1) };
  }
  if (startLedger || endLedger)
    throw new RpcError(INVALID_PARAMS, "ledger ranges and cursor cannot both be set");
  const [, position, index] = /^(\d{1,19})-(\d{1,10})$/.exec(pagination.cursor) ?? [];
  if (position === undefined) throw new RpcError(INVALID_PARAMS, `invalid event id ${pagination.cursor}`);
  return { ledger: ledgerOf(BigInt(position)), after: eventId(BigInt(position), Number(index)) };
}

/** Lists that between them hold every match, each event at most once. */
function candidatesFor(filters: EventFilter[], log: EventLog): LoggedEvent[][] {
  if (filters.length === 0 || filters.some(({ contractIds }) => !contractIds?.length)) return [log.all];
  const contracts = new Set(filters.flatMap(({ contractIds }) => contractIds ?? []));
  return [...contracts].map((contract) => log.byContract.get(contract) ?? []);
}

/** Returns JSON text, put together from each event's cached rendering. */
export function getEvents(params: EventsParams, view: View, log: EventLog): string {
  const { ledger, after } = startOf(params);
  const limit = limitOf(params, 100, 10_000);
  const filters = params.filters ?? [];
  checkFilters(filters);
  const { elder, tip, faults } = view;
  if (ledger < elder || ledger > tip) {
    throw new RpcError(INVALID_REQUEST, `startLedger must be within the ledger range: ${elder} - ${tip}`);
  }
  const lastLedger = Math.min(tip, ledger + MAX_LEDGERS_SCANNED - 1, (params.endLedger || Infinity) - 1);
  const [oldest, through] = [eventId(toid(elder, 0, 0), 0), endOfLedger(lastLedger)];
  const repeated = params.pagination?.cursor ? view.repeated(limit) : 0;
  const isShown = (event: LoggedEvent): boolean =>
    !(lacksClassicEvents(faults, event.ledger) && event.isClassic) &&
    !faults.omit?.has(event.operationId) &&
    matchesFilters(filters, event);

  const lists = candidatesFor(filters, log);
  const matches = lists.flatMap((events) => {
    const retained = firstWhere(events, ({ id }) => id >= oldest);
    const start = Math.max(retained, firstWhere(events, ({ id }) => id > after) - repeated);
    const end = firstWhere(events, ({ id }) => id > through);
    const found: LoggedEvent[] = [];
    for (let index = start; index < end && found.length < limit; index++) {
      const event = events[index] as LoggedEvent;
      if (isShown(event)) found.push(event);
    }
    return found;
  });
  if (lists.length > 1) matches.sort((a, b) => (a.id < b.id ? -1 : 1));

  const page = matches.slice(0, limit);
  // A scan stops when its page is full.
  const scanned = (page[limit - 1]?.ledger ?? lastLedger) - ledger + 1;
  if (scanned > (faults.maxScanLedgers ?? Infinity)) throw overProcessingLimit(PROCESSING_LIMIT_MS);
  const rest = JSON.stringify({ cursor: page[limit - 1]?.id ?? through, ...retentionOf(view) });
  return `{"events":[${page.map(({ json }) => json).join()}],${rest.slice(1)}`;
}
