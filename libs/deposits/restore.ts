import { ledgerOf } from "../stellar/toid.ts";
import type { AttributedArrival } from "./deposit.ts";

/** How far the chain had come when the database was last restored. */
export interface RestoreMark {
  restoredThroughTime: Date | null;
  restoredThroughLedger: number | null;
}

/**
 * Decisions made after a backup are not on the chain, so someone may already have settled a deposit
 * that is quarantined again. It holds just as much for one that is read again only later.
 */
export function isPossiblySettled(
  deposit: Pick<AttributedArrival, "quarantineReason" | "operationId" | "ledgerClosedAt">,
  { restoredThroughTime: time, restoredThroughLedger: ledger }: RestoreMark,
): boolean {
  if (deposit.quarantineReason === null || time === null) return false;
  return (
    ledgerOf(deposit.operationId) <= (ledger ?? 0) || Date.parse(deposit.ledgerClosedAt) <= time.getTime()
  );
}
