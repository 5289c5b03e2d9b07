import { hash } from "node:crypto";
import { operationIndexOf } from "../stellar/toid.ts";
import type { Arrival } from "./deposit.ts";

/** An id opens with this much of the transaction hash, so the primary key also finds a transaction. */
export const TX_PREFIX_DIGITS = 8;

/** Receivers deduplicate on this. It must never change, and depends on nothing but the chain. */
export function depositId(passphrase: string, wallet: string, arrival: Arrival): string {
  const { txHash, operationId, asset, rank } = arrival;
  const identity = `${passphrase}\n${txHash}\n${operationIndexOf(operationId)}\n${wallet}\n${asset}\n${rank}`;
  return txHash.slice(0, TX_PREFIX_DIGITS) + hash("sha256", identity).slice(TX_PREFIX_DIGITS, 32);
}

/** The same payment seen again is a replay. Returns what differs if it is not the same. */
export function differenceBetween(stored: Arrival, seen: Arrival): string | undefined {
  if (stored.amountStroops !== seen.amountStroops) {
    return `amount: ${stored.amountStroops} stroops stored, ${seen.amountStroops} seen`;
  }
  if (stored.muxedId !== seen.muxedId) return `muxed id: ${stored.muxedId} stored, ${seen.muxedId} seen`;
  const memoOf = ({ memoType, memo }: Arrival): string => `${memoType} ${memo?.toString("base64") ?? ""}`;
  if (stored.muxedId === null && memoOf(stored) !== memoOf(seen)) {
    return `memo: ${memoOf(stored)} stored, ${memoOf(seen)} seen`;
  }
  return undefined;
}
