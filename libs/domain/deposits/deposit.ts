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

/** A call that pays an issuer its own asset emits a burn. Burns are ranked apart, since only some sources show them. */
const FIRST_BURN_RANK = 10_000;

export const isBurn = ({ rank }: Pick<Arrival, "rank">): boolean => rank >= FIRST_BURN_RANK;

/** Gives one contract call's transfers to one wallet their ranks, in order. */
export function ranker(): (asset: string, burns?: boolean) => number {
  const counts = new Map<string, number>();
  return (asset, burns = false) => {
    const key = `${burns} ${asset}`;
    const rank = counts.get(key) ?? (burns ? FIRST_BURN_RANK : 0);
    counts.set(key, rank + 1);
    return rank;
  };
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
