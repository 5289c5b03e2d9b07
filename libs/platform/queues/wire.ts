import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Arrival, AttributedArrival, Deposit } from "../../domain/deposits/deposit.ts";
import type { Activity } from "../../domain/trades/activity.ts";
import type { ContractEvent } from "../../domain/trades/contract-event.ts";
import type { SeenEvent } from "../../domain/trades/views.ts";

/** What is left of a type after JSON: exact numbers and bytes travel as strings. */
export type Wire<T> = { [Key in keyof T]: WireValue<T[Key]> };
type WireValue<V> = V extends bigint | Buffer ? string : V;

/** `rawAt` is the place of the provider's record among its job's `raws`. */
export type WireArrival = Wire<Arrival> & { rawAt: number };
export type WireDeposit = Wire<AttributedArrival> & WireArrival;
/** From here on an event's raw form is only stored, so it travels as the JSON text that is stored. */
export type WireContractEvent = Wire<ContractEvent> & { activity: Wire<Activity> | null; raw: string };

/** JSON text has no line breaks. */
export const packRaws = (raws: string[]): string =>
  deflateRawSync(raws.join("\n"), { level: 1 }).toString("base64");
export const unpackRaws = (packed: string): string[] =>
  String(inflateRawSync(Buffer.from(packed, "base64"))).split("\n");

const text = (value: bigint | null): string | null => (value === null ? null : String(value));
const exact = (value: string | null): bigint | null => (value === null ? null : BigInt(value));

// Field by field, in both directions: spreading objects of this size took a fifth of the pipeline's time.
export const arrivalToWire = (arrival: Arrival): WireArrival => ({
  txHash: arrival.txHash,
  outerTxHash: arrival.outerTxHash,
  operationId: String(arrival.operationId),
  rank: arrival.rank,
  ledgerClosedAt: arrival.ledgerClosedAt,
  asset: arrival.asset,
  amountStroops: String(arrival.amountStroops),
  sender: arrival.sender,
  muxedId: text(arrival.muxedId),
  memoType: arrival.memoType,
  memo: arrival.memo?.toString("base64") ?? null,
  rawAt: 0,
});

export const arrivalFromWire = (wire: Wire<Arrival>): Arrival => ({
  txHash: wire.txHash,
  outerTxHash: wire.outerTxHash,
  operationId: BigInt(wire.operationId),
  rank: wire.rank,
  ledgerClosedAt: wire.ledgerClosedAt,
  asset: wire.asset,
  amountStroops: BigInt(wire.amountStroops),
  sender: wire.sender,
  muxedId: exact(wire.muxedId),
  memoType: wire.memoType,
  memo: wire.memo === null ? null : Buffer.from(wire.memo, "base64"),
});

export const depositFromWire = (
  wire: WireDeposit,
  wallet: string,
  raws: string[],
): Deposit & { raw: string } => ({
  id: wire.id,
  txHash: wire.txHash,
  outerTxHash: wire.outerTxHash,
  operationId: BigInt(wire.operationId),
  rank: wire.rank,
  ledgerClosedAt: wire.ledgerClosedAt,
  asset: wire.asset,
  amountStroops: BigInt(wire.amountStroops),
  sender: wire.sender,
  muxedId: exact(wire.muxedId),
  memoType: wire.memoType,
  memo: wire.memo === null ? null : Buffer.from(wire.memo, "base64"),
  customerRef: wire.customerRef,
  attributedBy: wire.attributedBy,
  metadata: wire.metadata,
  suggestedCustomerRef: wire.suggestedCustomerRef,
  quarantineReason: wire.quarantineReason,
  raw: raws[wire.rawAt] ?? "null",
  wallet,
  status: "confirmed",
  possiblySettled: false,
  dismissed: false,
});

export const contractEventToWire = (
  { id, position, eventIndex, txHash, ledgerClosedAt, topics, value, fault }: ContractEvent,
  activity: Activity | null,
  raw: unknown,
): WireContractEvent => ({
  id,
  position: String(position),
  eventIndex,
  txHash,
  ledgerClosedAt,
  topics,
  value,
  fault,
  activity: activity && convertActivity(activity, text),
  raw: JSON.stringify(raw),
});

export const contractEventFromWire = ({
  id,
  position,
  eventIndex,
  txHash,
  ledgerClosedAt,
  topics,
  value,
  fault,
  activity,
  raw,
}: WireContractEvent): SeenEvent => ({
  id,
  position: BigInt(position),
  eventIndex,
  txHash,
  ledgerClosedAt,
  topics,
  value,
  fault,
  activity: activity && convertActivity(activity, exact),
  raw,
});

type ActivityWith<Integer> = Omit<Activity, "amount" | "price" | "feePaid"> &
  Record<"amount" | "price" | "feePaid", Integer>;

function convertActivity<From, To>(
  { type, creator, actor, recipient, amount, price, feePaid }: ActivityWith<From>,
  convert: (value: From) => To,
): ActivityWith<To> {
  return {
    type,
    creator,
    actor,
    recipient,
    amount: convert(amount),
    price: convert(price),
    feePaid: convert(feePaid),
  };
}
