import { ledgerOf } from "../stellar/toid.ts";
import type { Arrival, AttributedArrival } from "./deposit.ts";

/** How far the chain had come when the database was restored. */
export interface RestoreMark {
  restoredThroughTime: Date | null;
  restoredThroughLedger: number | null;
}

export const isBeforeRestore = (
  { operationId, ledgerClosedAt }: Pick<Arrival, "operationId" | "ledgerClosedAt">,
  { restoredThroughTime: time, restoredThroughLedger: ledger }: RestoreMark,
): boolean =>
  time !== null && (ledgerOf(operationId) <= (ledger ?? 0) || Date.parse(ledgerClosedAt) <= time.getTime());

/**
 * Decisions made after a backup are not on the chain, so someone may already have settled a deposit
 * that is quarantined again. It holds just as much for one that is read again only later.
 */
export const isPossiblySettled = (
  deposit: Pick<AttributedArrival, "quarantineReason" | "operationId" | "ledgerClosedAt">,
  mark: RestoreMark,
): boolean =>
  deposit.quarantineReason === "possibly_settled" ||
  (deposit.quarantineReason !== null && isBeforeRestore(deposit, mark));
