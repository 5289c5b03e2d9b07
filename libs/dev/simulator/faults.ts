import type { Chain } from "./chain.ts";
import type { Random } from "./random.ts";
import type { RateLimit } from "./rate-limiter.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests reach into records to break them in any way they like.
export type WireRecord = Record<string, any>;

/** Rates are shares of requests, from 0 to 1. */
export interface Faults {
  /** 500, 503 and 504, cut connections, truncated JSON and, on RPC, errors under HTTP 200. */
  errorRate?: number;
  /** Never answered. */
  stallRate?: number;
  delayMs?: number;
  /** The headers come at once, and the body takes this long. */
  dripMs?: number;
  /** Compresses answers to requests that accept it. */
  gzip?: boolean;
  /** Payments and events are answered from an earlier cursor. */
  repeatRate?: number;
  /** Horizon and RPC draw on one allowance. */
  rateLimit?: RateLimit;
  /** RPC gives up with -32001, after ten seconds, on a getEvents that has to scan more ledgers. */
  maxScanLedgers?: number;
  /** Inner hashes of transactions whose events RPC lists, but which getTransaction does not find. */
  unservedTransactions?: Set<string>;
  lagLedgers?: number;
  /** The tip goes no further than this ledger. */
  frozenAt?: number;
  laggingBackend?: { rate: number; ledgers: number };
  /** Earlier ledgers are pruned. */
  elderLedger?: number;
  /** The network that the provider claims to be on. */
  passphrase?: string;
  /** Horizon TOIDs of operations whose payments and events are left out. */
  omit?: Set<bigint>;
  /** Edits each Horizon payment record before it is sent. */
  mangle?: (record: WireRecord) => WireRecord;
  /** In all ledgers, or in the ranges given, ends included. */
  noClassicEvents?: boolean | { from: number; to: number }[];
}

export const lacksClassicEvents = ({ noClassicEvents = false }: Faults, ledger: number): boolean =>
  Array.isArray(noClassicEvents)
    ? noClassicEvents.some(({ from, to }) => ledger >= from && ledger <= to)
    : noClassicEvents;

/** The chain as the backend that answers one request sees it. */
export interface View {
  chain: Chain;
  faults: Faults;
  passphrase: string;
  elder: number;
  tip: number;
  nowMs: number;
  /** How many records before its cursor a page of this size starts. */
  repeated(limit: number): number;
}

export function viewOf(chain: Chain, faults: Faults, random: Random, nowMs: number): View {
  const { lagLedgers = 0, frozenAt = Infinity, laggingBackend, elderLedger = 0, repeatRate = 0 } = faults;
  const backendLag = laggingBackend && random.chance(laggingBackend.rate) ? laggingBackend.ledgers : 0;
  const tip = Math.max(chain.firstLedger, Math.min(chain.latestLedger - lagLedgers, frozenAt) - backendLag);
  return {
    chain,
    faults,
    passphrase: faults.passphrase ?? chain.passphrase,
    elder: Math.min(tip, Math.max(chain.firstLedger, elderLedger)),
    tip,
    nowMs,
    repeated: (limit) => (random.chance(repeatRate) ? 1 + random.int(limit) : 0),
  };
}
