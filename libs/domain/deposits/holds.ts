// Landfall knows only its own books. A deposit that someone else may have credited or refunded is held
// for a person, whoever it matches.

import { contains, type Span, within } from "../ranges/spans.ts";
import { operationIndexOf } from "../stellar/toid.ts";
import type { AttributedArrival, QuarantineReason } from "./deposit.ts";

/** A dead letter that an operator closed, perhaps after settling its payment by hand. */
export interface DismissedRecord {
  epoch: number;
  position: bigint;
  /** Set if the record had no position of its own, and lay between this and `position`. */
  after: bigint | null;
  txHash: string | null;
}

interface WalletHistory {
  epoch: number;
  beforeStart: Span[];
  settledByHand: Span[];
}

function isSameRecord(letter: DismissedRecord, deposit: AttributedArrival, epoch: number): boolean {
  const { position, after, txHash } = letter;
  const { operationId } = deposit;
  // Another provider may give the same operation another TOID.
  const isSameTransaction = txHash !== null && (txHash === deposit.txHash || txHash === deposit.outerTxHash);
  if (isSameTransaction)
    return after !== null || operationIndexOf(position) === operationIndexOf(operationId);
  if (letter.epoch !== epoch) return false;
  return after === null ? operationId === position : operationId > after && operationId < position;
}

/** The reason that overrides attribution's own, if any. Dust stays dust, which no one is told of. */
export function holdReason(
  deposit: AttributedArrival,
  { epoch, beforeStart, settledByHand }: WalletHistory,
  dismissed: DismissedRecord[],
): QuarantineReason | undefined {
  if (deposit.quarantineReason === "below_minimum") return undefined;
  const isIn = (spans: Span[]): boolean => spans.length > 0 && contains(spans, within(deposit.operationId));
  if (isIn(beforeStart)) return "before_start";
  return isIn(settledByHand) || dismissed.some((letter) => isSameRecord(letter, deposit, epoch))
    ? "possibly_settled"
    : undefined;
}
