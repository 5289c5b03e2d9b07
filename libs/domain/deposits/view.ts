import { z } from "zod";
import { formatAmount } from "../stellar/amount.ts";
import { ledgerOf, operationIndexOf } from "../stellar/toid.ts";
import { type Deposit, MEMO_TYPES, QUARANTINE_REASONS, STATUSES } from "./deposit.ts";

export const depositView = z
  .object({
    id: z.string(),
    wallet: z.string(),
    status: z.enum(STATUSES),
    attributed: z.boolean().describe("A customer is known. The deposit may still be quarantined"),
    quarantine_reason: z.enum(QUARANTINE_REASONS).nullable(),
    dismissed: z.boolean(),
    possibly_settled: z
      .boolean()
      .describe("Quarantined, and someone may have credited or refunded it already"),
    customer_ref: z.string().nullable(),
    suggested_customer_ref: z.string().nullable(),
    metadata: z.record(z.string(), z.unknown()).nullable(),
    asset: z.string(),
    amount: z.string(),
    amount_stroops: z.string(),
    from: z.string().nullable().describe("Null for a mint in a contract call"),
    muxed_id: z.string().nullable(),
    memo_type: z.enum(MEMO_TYPES),
    memo: z.string().nullable().describe("Digits for an id, base64 for a hash, UTF-8 for text"),
    memo_bytes: z.string().nullable().describe("A text memo's exact bytes, in base64"),
    tx_hash: z.string().describe("The inner hash, for a fee bump"),
    outer_tx_hash: z.string().nullable(),
    operation_id: z.string(),
    operation_index: z.int(),
    ledger: z.int(),
    ledger_closed_at: z.string(),
  })
  .meta({ id: "Deposit" });
export type DepositView = z.output<typeof depositView>;

/** A deposit as the API and webhooks show it. */
export function presentDeposit(deposit: Deposit): DepositView {
  const { memo, memoType } = deposit;
  return {
    id: deposit.id,
    wallet: deposit.wallet,
    status: deposit.status,
    attributed: deposit.customerRef !== null,
    quarantine_reason: deposit.quarantineReason,
    dismissed: deposit.dismissed,
    possibly_settled: deposit.possiblySettled,
    customer_ref: deposit.customerRef,
    suggested_customer_ref: deposit.suggestedCustomerRef,
    metadata: deposit.metadata,
    asset: deposit.asset,
    amount: formatAmount(deposit.amountStroops),
    amount_stroops: String(deposit.amountStroops),
    from: deposit.sender,
    muxed_id: deposit.muxedId?.toString() ?? null,
    memo_type: memoType,
    memo: memo?.toString(memoType === "id" || memoType === "text" ? "utf8" : "base64") ?? null,
    memo_bytes: memo && memoType === "text" ? memo.toString("base64") : null,
    tx_hash: deposit.txHash,
    outer_tx_hash: deposit.outerTxHash,
    operation_id: String(deposit.operationId),
    operation_index: operationIndexOf(deposit.operationId),
    ledger: ledgerOf(deposit.operationId),
    ledger_closed_at: deposit.ledgerClosedAt,
  };
}
