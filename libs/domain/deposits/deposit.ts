export const STATUSES = ["pending", "confirmed", "reversed"] as const;
export const MEMO_TYPES = ["none", "id", "text", "hash", "return"] as const;
export const ATTRIBUTION_RULES = ["muxed_id", "memo_id", "memo_text", "numeric_text_memo", "manual"] as const;
export const QUARANTINE_REASONS = [
  "before_start",
  "possibly_settled",
  "asset_not_accepted",
  "below_minimum",
  "self_payment",
  "no_memo",
  "unknown_customer",
] as const;

export type Metadata = Record<string, unknown>;
export type QuarantineReason = (typeof QUARANTINE_REASONS)[number];

/** Money that reached a wallet, as the chain tells it. Every source gives the same for one payment. */
export interface Arrival {
  /** The inner hash, for a fee bump. */
  txHash: string;
  outerTxHash: string | null;
  operationId: bigint;
  /** 0 for a classic operation; in a contract call, its place among transfers of the asset to the wallet. */
  rank: number;
  /** In UTC, as 2027-01-31T09:00:00Z. */
  ledgerClosedAt: string;
  asset: string;
  amountStroops: bigint;
  sender: string | null;
  muxedId: bigint | null;
  memoType: (typeof MEMO_TYPES)[number];
  /** The exact bytes. An id memo is its decimal digits. */
  memo: Buffer | null;
}

/** Whose an arrival is, and whether it may be credited. A known customer's deposit can still be held. */
export interface Attribution {
  customerRef: string | null;
  attributedBy: (typeof ATTRIBUTION_RULES)[number] | null;
  metadata: Metadata | null;
  suggestedCustomerRef: string | null;
  quarantineReason: QuarantineReason | null;
}

export interface AttributedArrival extends Arrival, Attribution {
  /** 32 hex digits. */
  id: string;
}

export interface Deposit extends AttributedArrival {
  wallet: string;
  status: (typeof STATUSES)[number];
  dismissed: boolean;
  possiblySettled: boolean;
}

export const isCreditable = (
  deposit: Pick<Deposit, "status" | "customerRef" | "quarantineReason">,
): boolean =>
  deposit.status === "confirmed" && deposit.customerRef !== null && deposit.quarantineReason === null;

/** What has become of a deposit, in one word. Each has exactly one. */
export const OUTCOMES = ["credited", "pending", "quarantined", "dust", "dismissed", "reversed"] as const;
export type Outcome = (typeof OUTCOMES)[number];
