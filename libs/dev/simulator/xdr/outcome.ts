import type { ClosedTransaction, Ledger, Operation } from "../model.ts";
import { BASE_FEE, counterpartOf, feeChargedOf, OPERATION_CODES, PROTOCOL_VERSION } from "../operations.ts";
import {
  accountId,
  array,
  assetXdr,
  base64,
  type Hex,
  int32,
  int64,
  NONE,
  sha256,
  ZERO_HASH,
} from "./values.ts";

type Side = { asset: string; amount: bigint };

/** Every operation type has a failure with this code, such as "underfunded" for a payment. */
const OPERATION_FAILED = int32(-2);
const OFFER_DELETED = int32(2);

const sideXdr = (side: Side): Hex => assetXdr(side.asset) + int64(side.amount);

const claimedOffer = (maker: string, sold: Side, bought: Side): Hex =>
  int32(1) + accountId(maker) + int64(1) + sideXdr(sold) + sideXdr(bought);

function successDetail(operation: Operation): Hex {
  switch (operation.type) {
    case "path_payment_strict_receive":
    case "path_payment_strict_send": {
      const offers = operation.maker
        ? [claimedOffer(operation.maker, operation, counterpartOf(operation))]
        : [];
      return array(offers) + accountId(operation.to) + sideXdr(operation);
    }
    case "offer_fill":
      return array([claimedOffer(operation.maker, counterpartOf(operation), operation)]) + OFFER_DELETED;
    case "account_merge":
      return int64(operation.amount);
    case "invoke":
      return ZERO_HASH;
    default:
      return "";
  }
}

export function resultXdr(transaction: ClosedTransaction): string {
  const { operations, failed } = transaction;
  const results = operations.map(
    (operation) =>
      NONE +
      int32(OPERATION_CODES[operation.type]) +
      (failed ? OPERATION_FAILED : NONE + successDetail(operation)),
  );
  const inner = int64(BASE_FEE * operations.length) + int32(failed ? -1 : 0) + array(results) + NONE;
  if (transaction.bumpedFee === undefined) return base64(inner);
  return base64(int64(feeChargedOf(transaction)) + int32(failed ? -13 : 1) + transaction.hash + inner + NONE);
}

export const unixSeconds = (date: Date): number => Math.floor(date.getTime() / 1000);

export function ledgerHeader(ledger: Ledger): Hex {
  const consensusValue = ZERO_HASH + int64(unixSeconds(ledger.closedAt)) + NONE + NONE;
  const coinsAndPools = int64(10n ** 18n) + int64(0) + int32(0) + int64(0);
  const feesAndLimits = int32(BASE_FEE) + int32(5_000_000) + int32(1000);
  // The real hash only where there are no transactions. Otherwise it leaves their results out.
  const resultsHash = sha256(array(ledger.transactions.map(({ outerHash }) => outerHash)));
  return [
    int32(PROTOCOL_VERSION) + ledger.previousHash + consensusValue + resultsHash + ZERO_HASH,
    int32(ledger.sequence) + coinsAndPools + feesAndLimits + ZERO_HASH.repeat(4) + NONE,
  ].join("");
}

export const ledgerHistoryEntry = (ledger: Ledger): Hex => ledger.hash + ledgerHeader(ledger) + NONE;

// The two kinds of metadata decode, but list no transactions or state changes.
export const ledgerMetadata = (ledger: Ledger): Hex =>
  NONE + ledgerHistoryEntry(ledger) + ledger.previousHash + NONE.repeat(4);

export const TRANSACTION_METADATA: Hex = int32(4) + NONE.repeat(7);
