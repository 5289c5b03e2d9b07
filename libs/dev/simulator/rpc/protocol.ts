import type { View } from "../faults.ts";
import { unixSeconds } from "../xdr/outcome.ts";

export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

/** A JSON-RPC error, which travels under HTTP 200. */
export class RpcError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

export interface PagedParams {
  startLedger?: number;
  pagination?: { cursor?: string; limit?: number };
}

export function limitOf({ pagination }: PagedParams, usual: number, highest: number): number {
  const limit = pagination?.limit || usual;
  if (!Number.isInteger(limit) || limit < 0) throw new RpcError(INVALID_PARAMS, "invalid parameters");
  if (limit > highest) throw new RpcError(INVALID_PARAMS, `limit must not exceed ${highest}`);
  return limit;
}

/** getLedgers gives close times as numbers, and the other methods as strings. */
export const retentionOf = (
  { chain, elder, tip }: View,
  time: (seconds: number) => unknown = String,
): object => ({
  latestLedger: tip,
  oldestLedger: elder,
  latestLedgerCloseTime: time(unixSeconds(chain.ledger(tip).closedAt)),
  oldestLedgerCloseTime: time(unixSeconds(chain.ledger(elder).closedAt)),
});
