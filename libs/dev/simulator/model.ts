import type { xdr } from "@stellar/stellar-sdk/base";

// An asset is "native" or "CODE:ISSUER", and amounts are stroops.

export type Memo = { type: "id"; value: bigint } | { type: "text" | "hash" | "return"; value: Buffer };

export interface Transfer {
  type: "transfer" | "mint" | "burn" | "clawback";
  from?: string;
  to?: string;
  muxedId?: bigint;
  asset: string;
  amount: bigint;
}

export interface ContractEvent {
  contract: string;
  topics: xdr.ScVal[];
  value: xdr.ScVal;
}

interface Delivery {
  from: string;
  to: string;
  muxedId?: bigint;
  asset: string;
  amount: bigint;
}

export type Operation =
  | ({ type: "payment" } & Delivery)
  | ({ type: "path_payment_strict_receive" | "path_payment_strict_send"; maker?: string } & Delivery)
  | { type: "create_account"; from: string; to: string; amount: bigint }
  | { type: "account_merge"; from: string; to: string; muxedId?: bigint; amount: bigint }
  | {
      type: "invoke";
      from: string;
      transfers?: Transfer[];
      events?: ContractEvent[];
      /** What the envelope calls. By default a contract of its own, which calls the assets and emitters. */
      call?: { contract: string; name: string };
    }
  | { type: "claim_balance" | "pool_withdraw"; to: string; asset: string; amount: bigint }
  /** The maker receives `amount` of `asset`, and the taker its counterpart. */
  | { type: "offer_fill"; taker: string; maker: string; asset: string; amount: bigint };

export interface Transaction {
  operations: Operation[];
  /** By default, the source of the first operation. */
  source?: string;
  memo?: Memo;
  failed?: boolean;
  feeBump?: boolean;
}

export interface ClosedTransaction {
  /** The inner hash. */
  hash: string;
  /** The hash that providers show. It equals `hash` unless the fee was bumped. */
  outerHash: string;
  ledger: number;
  closedAt: Date;
  /** Apply order, from 1. */
  order: number;
  source: string;
  sequenceNumber: number;
  operations: Operation[];
  memo: Memo | undefined;
  failed: boolean;
  /** What the fee bump offers, if there is one. */
  bumpedFee: number | undefined;
  submitted: Transaction;
}

export interface Ledger {
  sequence: number;
  hash: string;
  previousHash: string;
  closedAt: Date;
  transactions: ClosedTransaction[];
}
