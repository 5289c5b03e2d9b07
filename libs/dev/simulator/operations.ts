import { StrKey } from "@stellar/stellar-sdk/base";
import type { ClosedTransaction, Operation, Transfer } from "./model.ts";

export const PROTOCOL_VERSION = 25;
export const BASE_FEE = 100;
export const FEE_SPONSOR = StrKey.encodeEd25519PublicKey(Buffer.alloc(32, "sponsor"));
const COUNTER_ASSET = `SWAP:${StrKey.encodeEd25519PublicKey(Buffer.alloc(32, "issuer"))}`;

/** The protocol's numbers, which are also Horizon's `type_i`. */
export const OPERATION_CODES: Record<Operation["type"], number> = {
  create_account: 0,
  payment: 1,
  path_payment_strict_receive: 2,
  offer_fill: 3,
  account_merge: 8,
  path_payment_strict_send: 13,
  claim_balance: 15,
  pool_withdraw: 23,
  invoke: 24,
};

export function sourceOf(operation: Operation): string {
  if (operation.type === "offer_fill") return operation.taker;
  return "from" in operation ? operation.from : operation.to;
}

/** The other side of an exchange. Both fields differ, so reading the wrong side cannot go unnoticed. */
export const counterpartOf = (side: {
  asset: string;
  amount: bigint;
}): { asset: string; amount: bigint } => ({
  asset: side.asset === "native" ? COUNTER_ASSET : "native",
  amount: side.amount / 3n + 2n,
});

/** CAP-67: an issuer holds none of its asset, so what it sends is minted and what it receives is burnt. */
export function withIssuerRule<Moved extends Transfer>(moved: Moved): Moved {
  const issuer = moved.asset.split(":")[1];
  if (moved.type !== "transfer" || moved.from === moved.to) return moved;
  if (moved.from === issuer) return { ...moved, type: "mint", from: undefined };
  return moved.to === issuer ? { ...moved, type: "burn", to: undefined, muxedId: undefined } : moved;
}

/** What an operation pays, leaving out trades, claims and withdrawals. */
export function paymentsOf(operation: Operation): Transfer[] {
  switch (operation.type) {
    case "invoke":
      return operation.transfers?.map(withIssuerRule) ?? [];
    case "claim_balance":
    case "pool_withdraw":
    case "offer_fill":
      return [];
    default:
      return [{ asset: "native", ...operation, type: "transfer" }];
  }
}

export const feeAccountOf = (transaction: ClosedTransaction): string =>
  transaction.bumpedFee === undefined ? transaction.source : FEE_SPONSOR;

export const feeChargedOf = (transaction: ClosedTransaction): number =>
  BASE_FEE * (transaction.operations.length + (transaction.bumpedFee === undefined ? 0 : 1));
