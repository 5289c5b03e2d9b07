import type { View } from "../faults.ts";
import { unixSeconds } from "../xdr/outcome.ts";

export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

/** A JSON-RPC error, which travels under HTTP 200. */
export class RpcError extends Error {
  readonly code: number;
  /** How long the server worked before it gave up. */
  readonly delayMs: number;

  constructor(code: number, message: string, delayMs = 0) {
    super(message);
    this.code = code;
    this.delayMs = delayMs;
  }
}

export const overProcessingLimit = (delayMs: number): RpcError =>
  new RpcError(-32001, "request exceeded processing limit threshold", delayMs);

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
