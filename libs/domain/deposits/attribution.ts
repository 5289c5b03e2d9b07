import { isUtf8 } from "node:buffer";
import { parseU64 } from "../stellar/address.ts";
import { parseAmount } from "../stellar/amount.ts";
import type { Arrival, Attribution, Metadata, QuarantineReason } from "./deposit.ts";

export interface WalletPolicy {
  account: string;
  assets: string[];
  minAmounts: Record<string, string>;
  numericTextMemos: boolean;
}

export interface Customer {
  customerRef: string;
  metadata: Metadata | null;
}

export interface Customers {
  byId: Map<bigint, Customer>;
  byMemoText: Map<string, Customer>;
}

/** The one thing in a payment that says whose it is, with the keys to look that customer up by. */
export interface Routing {
  by: "muxed_id" | "memo_id" | "memo_text" | "unusable_memo" | "nothing";
  id?: bigint;
  text?: string;
}

export function routingOf({
  muxedId,
  memoType,
  memo,
}: Pick<Arrival, "muxedId" | "memoType" | "memo">): Routing {
  if (muxedId !== null) return { by: "muxed_id", id: muxedId };
  if (memo === null || memo.length === 0) return { by: "nothing" };
  if (memoType === "id") return { by: "memo_id", id: BigInt(memo.toString()) };
  // A lossy reading of such bytes could equal some customer's text.
  if (memoType !== "text" || memo.includes(0) || !isUtf8(memo)) return { by: "unusable_memo" };
  const text = memo.toString();
  return { by: "memo_text", text, id: parseU64(text) };
}

/** Zero is no money, and a wallet paying itself is housekeeping unless it names a customer. */
export function isDeposit(arrival: Arrival, wallet: string): boolean {
  if (arrival.amountStroops === 0n) return false;
  return arrival.sender !== wallet || arrival.muxedId !== null || arrival.memoType === "id";
}

interface Match {
  customer?: Customer;
  rule?: Attribution["attributedBy"];
  suggested?: Customer;
}

function match({ by, id, text }: Routing, policy: WalletPolicy, customers: Customers): Match {
  const withId = id === undefined ? undefined : customers.byId.get(id);
  if (by === "muxed_id" || by === "memo_id") return { customer: withId, rule: by };
  const withText = text === undefined ? undefined : customers.byMemoText.get(text);
  // Only customers added before such pairs were refused can be in one.
  if (withText && withId && policy.numericTextMemos && withText.customerRef !== withId.customerRef) return {};
  if (withText) return { customer: withText, rule: "memo_text" };
  return policy.numericTextMemos ? { customer: withId, rule: "numeric_text_memo" } : { suggested: withId };
}

/** Why the payment itself cannot be credited, whoever it is for. */
function objection(arrival: Arrival, policy: WalletPolicy): QuarantineReason | undefined {
  if (!policy.assets.includes(arrival.asset)) return "asset_not_accepted";
  if (arrival.amountStroops < (parseAmount(policy.minAmounts[arrival.asset]) ?? 0n)) return "below_minimum";
  return arrival.sender === policy.account ? "self_payment" : undefined;
}

export function attribute(arrival: Arrival, policy: WalletPolicy, customers: Customers): Attribution {
  const routing = routingOf(arrival);
  const { customer, rule, suggested } = match(routing, policy, customers);
  const unmatched = routing.by === "nothing" ? "no_memo" : "unknown_customer";
  return {
    customerRef: customer?.customerRef ?? null,
    attributedBy: (customer && rule) ?? null,
    metadata: customer?.metadata ?? null,
    suggestedCustomerRef: suggested?.customerRef ?? null,
    quarantineReason: objection(arrival, policy) ?? (customer ? null : unmatched),
  };
}
