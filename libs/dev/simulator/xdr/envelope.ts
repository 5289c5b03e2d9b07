import { StrKey } from "@stellar/stellar-sdk/base";
import type { ClosedTransaction, Memo, Operation } from "../model.ts";
import { BASE_FEE, counterpartOf, FEE_SPONSOR, OPERATION_CODES, sourceOf } from "../operations.ts";
import {
  accountId,
  array,
  assetXdr,
  base64,
  type Hex,
  int32,
  int64,
  muxedAccount,
  NONE,
  opaque,
  scAddress,
  sha256,
} from "./values.ts";

type Content = Pick<ClosedTransaction, "source" | "sequenceNumber" | "operations" | "memo">;

export const BALANCE_ID: Hex = "ba".repeat(32);
export const POOL_ID: Hex = "90".repeat(32);
export const DEFAULT_CALL = { contract: StrKey.encodeContract(Buffer.alloc(32, "entry")), name: "run" };
export const SIGNATURE = Buffer.alloc(64, "signature");

const PLAIN = int32(2);
const FEE_BUMP = int32(5);
const SIGNATURES = array([NONE + opaque(SIGNATURE)]);
const NO_TIME_LIMIT = int32(1) + int64(0) + int64(0);
const EMPTY_SOROBAN_DATA = int32(1) + NONE.repeat(6) + int64(0);
const MEMO_CODES = { text: 1, id: 2, hash: 3, return: 4 };

function memoXdr(memo: Memo | undefined): Hex {
  if (!memo) return NONE;
  const code = int32(MEMO_CODES[memo.type]);
  if (memo.type === "id") return code + int64(memo.value);
  return code + (memo.type === "text" ? opaque(memo.value) : memo.value.toString("hex"));
}

const sideXdr = (side: { asset: string; amount: bigint }): Hex => assetXdr(side.asset) + int64(side.amount);

function operationBody(operation: Operation): Hex {
  switch (operation.type) {
    case "create_account":
      return accountId(operation.to) + int64(operation.amount);
    case "payment":
      return muxedAccount(operation.to, operation.muxedId) + sideXdr(operation);
    case "path_payment_strict_receive":
    case "path_payment_strict_send": {
      const destination = muxedAccount(operation.to, operation.muxedId);
      const { sourceMax, destinationMin } = pathLimitsOf(operation);
      const sent = counterpartOf(operation);
      return operation.type === "path_payment_strict_send"
        ? sideXdr(sent) + destination + sideXdr({ ...operation, amount: destinationMin }) + NONE
        : sideXdr({ ...sent, amount: sourceMax }) + destination + sideXdr(operation) + NONE;
    }
    case "account_merge":
      return muxedAccount(operation.to, operation.muxedId);
    case "offer_fill": {
      const priceAndOfferId = int32(1) + int32(4) + int64(0);
      const buying = assetXdr(counterpartOf(operation).asset);
      return assetXdr(operation.asset) + buying + int64(operation.amount) + priceAndOfferId;
    }
    case "claim_balance":
      return NONE + BALANCE_ID;
    case "pool_withdraw":
      return POOL_ID + int64(operation.amount) + int64(0) + int64(0);
    case "invoke": {
      const { contract, name } = operation.call ?? DEFAULT_CALL;
      return NONE + scAddress(contract) + opaque(name) + NONE + NONE;
    }
  }
}

/** A path payment's slippage limits, which are never what actually moved. */
export const pathLimitsOf = (delivered: {
  asset: string;
  amount: bigint;
}): { sourceMax: bigint; destinationMin: bigint } => ({
  sourceMax: counterpartOf(delivered).amount * 2n,
  destinationMin: delivered.amount / 2n,
});

function transactionXdr({ source, sequenceNumber, operations, memo }: Content): Hex {
  const operationsXdr = operations.map((operation) => {
    const ownSource = sourceOf(operation) === source ? NONE : int32(1) + accountId(sourceOf(operation));
    return ownSource + int32(OPERATION_CODES[operation.type]) + operationBody(operation);
  });
  const header = accountId(source) + int32(BASE_FEE * operations.length) + int64(sequenceNumber);
  const extension = operations[0]?.type === "invoke" ? EMPTY_SOROBAN_DATA : NONE;
  return header + NO_TIME_LIMIT + memoXdr(memo) + array(operationsXdr) + extension;
}

const plainEnvelope = (content: Content): Hex => PLAIN + transactionXdr(content) + SIGNATURES;

const feeBumpXdr = (content: Content, fee: number): Hex =>
  accountId(FEE_SPONSOR) + int64(fee) + plainEnvelope(content) + NONE;

export const innerHash = (networkId: Hex, content: Content): Hex =>
  sha256(networkId + PLAIN + transactionXdr(content));

export const feeBumpHash = (networkId: Hex, content: Content, fee: number): Hex =>
  sha256(networkId + FEE_BUMP + feeBumpXdr(content, fee));

export const envelopeXdr = (transaction: ClosedTransaction): string =>
  base64(
    transaction.bumpedFee === undefined
      ? plainEnvelope(transaction)
      : FEE_BUMP + feeBumpXdr(transaction, transaction.bumpedFee) + SIGNATURES,
  );
