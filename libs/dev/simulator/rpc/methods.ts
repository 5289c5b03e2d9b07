import type { View } from "../faults.ts";
import { PROTOCOL_VERSION } from "../operations.ts";
import { ledgerHeader, ledgerHistoryEntry, ledgerMetadata, unixSeconds } from "../xdr/outcome.ts";
import { base64 } from "../xdr/values.ts";
import type { EventLog } from "./event-log.ts";
import { type EventsParams, getEvents } from "./get-events.ts";
import { getTransaction } from "./get-transaction.ts";
import {
  INTERNAL_ERROR,
  INVALID_PARAMS,
  INVALID_REQUEST,
  limitOf,
  overProcessingLimit,
  type PagedParams,
  RpcError,
  retentionOf,
} from "./protocol.ts";

interface Backend {
  view: View;
  events: () => EventLog;
}

type Params = EventsParams & { hash?: string; xdrFormat?: string };

const RETENTION_LEDGERS = 120_960;
const MAX_HEALTHY_LAG_MS = 30_000;

/** A failed database read shares its code with a ledger that is out of range. */
export const TRANSIENT_ERRORS = [
  new RpcError(INVALID_REQUEST, "database is locked"),
  new RpcError(INTERNAL_ERROR, "internal error"),
  overProcessingLimit(0),
];

function getHealth({ chain, elder, tip, nowMs }: View): object {
  const lagMs = nowMs - chain.ledger(tip).closedAt.getTime();
  // A simulated chain may stand still, so only a provider that trails it counts as behind.
  if (tip < chain.latestLedger && lagMs > MAX_HEALTHY_LAG_MS) {
    const latency = `${Math.round(lagMs / 1000)}s`;
    throw new RpcError(
      INTERNAL_ERROR,
      `latency (${latency}) since last known ledger closed is too high (>30s)`,
    );
  }
  return {
    status: "healthy",
    latestLedger: tip,
    oldestLedger: elder,
    ledgerRetentionWindow: RETENTION_LEDGERS,
  };
}

function getLatestLedger({ chain, tip }: View): object {
  const ledger = chain.ledger(tip);
  return {
    id: ledger.hash,
    protocolVersion: PROTOCOL_VERSION,
    sequence: tip,
    closeTime: String(unixSeconds(ledger.closedAt)),
    headerXdr: base64(ledgerHeader(ledger)),
    metadataXdr: base64(ledgerMetadata(ledger)),
  };
}

function getLedgers(params: PagedParams, view: View): object {
  const { chain, elder, tip } = view;
  const cursor = params.pagination?.cursor;
  if (cursor && params.startLedger)
    throw new RpcError(INVALID_PARAMS, "startLedger and cursor cannot both be set");
  const limit = limitOf(params, 50, 200);
  const start = cursor ? Number(cursor) + 1 : (params.startLedger ?? 0);
  if (!Number.isInteger(start) || start < elder || start > tip) {
    const range = `the oldest ledger: ${elder} and the latest ledger: ${tip}`;
    throw new RpcError(INVALID_REQUEST, `start ledger must be between ${range} for this rpc instance`);
  }
  const count = Math.min(limit, tip - start + 1);
  const ledgers = Array.from({ length: count }, (_, offset) => chain.ledger(start + offset)).map(
    (ledger) => ({
      hash: ledger.hash,
      sequence: ledger.sequence,
      ledgerCloseTime: String(unixSeconds(ledger.closedAt)),
      headerXdr: base64(ledgerHistoryEntry(ledger)),
      metadataXdr: base64(ledgerMetadata(ledger)),
    }),
  );
  return { ledgers, ...retentionOf(view, Number), cursor: String(start + count - 1) };
}

function resultOf(method: unknown, params: Params, { view, events }: Backend): string {
  if (typeof params !== "object" || Array.isArray(params))
    throw new RpcError(INVALID_PARAMS, "invalid parameters");
  if (params.xdrFormat && params.xdrFormat !== "base64") {
    throw new RpcError(INVALID_PARAMS, "the simulator serves only base64 XDR");
  }
  switch (method) {
    case "getHealth":
      return JSON.stringify(getHealth(view));
    case "getNetwork":
      return JSON.stringify({ passphrase: view.passphrase, protocolVersion: PROTOCOL_VERSION });
    case "getLatestLedger":
      return JSON.stringify(getLatestLedger(view));
    case "getLedgers":
      return JSON.stringify(getLedgers(params, view));
    case "getEvents":
      return getEvents(params, view, events());
    case "getTransaction":
      return JSON.stringify(getTransaction(params, view, events().contractOf));
    default:
      throw new RpcError(-32601, "method not found");
  }
}

function parseCall(posted: string): { id?: unknown; method?: unknown; params?: Params } | undefined {
  try {
    return JSON.parse(posted) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Returns the response body and how long it took, with `injected` in place of the result if it is given. */
export function answerRpc(
  posted: string,
  backend: Backend,
  injected?: RpcError,
): { body: string; delayMs: number } {
  const call = parseCall(posted);
  const opening = `{"jsonrpc":"2.0","id":${JSON.stringify(call?.id ?? null)}`;
  try {
    if (!call) throw new RpcError(-32700, "invalid request value");
    if (injected) throw injected;
    return { body: `${opening},"result":${resultOf(call.method, call.params ?? {}, backend)}}`, delayMs: 0 };
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    const { code, message, delayMs } = error;
    return { body: `${opening},"error":${JSON.stringify({ code, message })}}`, delayMs };
  }
}
