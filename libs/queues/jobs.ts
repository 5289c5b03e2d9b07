import type { Arrival, AttributedArrival, Attribution, Deposit } from "../deposits/deposit.ts";
import { abbreviate } from "../stellar/abbreviate.ts";
import { parseToid } from "../stellar/toid.ts";
import { type Span, within } from "../streams/spans.ts";

/** Raised when a payload changes shape. A worker fails any other version, and the poller reads the range again. */
export const JOB_VERSION = 1;

/** What is left of a type after JSON: exact numbers and bytes travel as strings. */
type Wire<T> = { [Key in keyof T]: WireValue<T[Key]> };
type WireValue<V> = V extends bigint | Buffer ? string : V;

/** The range of one stream that a job is complete for, with records that turn out not to matter. */
export interface RangeJob extends Wire<Span> {
  v: number;
  stream: { address: string; kind: "wallet" | "contract"; generation: string };
  provider: string;
}

export interface RawRecord {
  position: string;
  raw: unknown;
}

export interface RawJob extends RangeJob {
  records: RawRecord[];
}

export type WireDeposit = Wire<AttributedArrival> & { raw: unknown };

export interface AttributedJob extends RangeJob {
  deposits: WireDeposit[];
  unreadable: (RawRecord & { cause: string })[];
  /** Positions of the records that were understood and are not deposits. */
  ignored: string[];
}

/** Only a wake-up: what is owed is in Postgres. */
export interface DeliveriesJob {
  v: number;
  endpoints: string[];
}

export const spanOf = (job: RangeJob): Span => ({ after: BigInt(job.after), through: BigInt(job.through) });

// Field by field, in both directions: spreading objects of this size took a fifth of the pipeline's time.
export const depositToWire = (
  id: string,
  arrival: Arrival,
  attribution: Attribution,
  raw: unknown,
): WireDeposit => ({
  id,
  txHash: arrival.txHash,
  outerTxHash: arrival.outerTxHash,
  operationId: String(arrival.operationId),
  rank: arrival.rank,
  ledgerClosedAt: arrival.ledgerClosedAt,
  asset: arrival.asset,
  amountStroops: String(arrival.amountStroops),
  sender: arrival.sender,
  muxedId: arrival.muxedId?.toString() ?? null,
  memoType: arrival.memoType,
  memo: arrival.memo?.toString("base64") ?? null,
  customerRef: attribution.customerRef,
  attributedBy: attribution.attributedBy,
  metadata: attribution.metadata,
  suggestedCustomerRef: attribution.suggestedCustomerRef,
  quarantineReason: attribution.quarantineReason,
  raw,
});

export const depositFromWire = (
  wire: WireDeposit,
  wallet: string,
  status: Deposit["status"],
): Deposit & { raw: unknown } => ({
  id: wire.id,
  txHash: wire.txHash,
  outerTxHash: wire.outerTxHash,
  operationId: BigInt(wire.operationId),
  rank: wire.rank,
  ledgerClosedAt: wire.ledgerClosedAt,
  asset: wire.asset,
  amountStroops: BigInt(wire.amountStroops),
  sender: wire.sender,
  muxedId: wire.muxedId === null ? null : BigInt(wire.muxedId),
  memoType: wire.memoType,
  memo: wire.memo === null ? null : Buffer.from(wire.memo, "base64"),
  customerRef: wire.customerRef,
  attributedBy: wire.attributedBy,
  metadata: wire.metadata,
  suggestedCustomerRef: wire.suggestedCustomerRef,
  quarantineReason: wire.quarantineReason,
  raw: wire.raw,
  wallet,
  status,
  possiblySettled: false,
  dismissed: false,
});

/**
 * A job is named by its TOID, or a run by its first and last. BullMQ drops a job whose id it still
 * retains, so a repair adds a tag of its own.
 */
export function labelOf(job: RawJob, repairTag?: string): { id: string; name: string } {
  const { address, generation, kind } = job.stream;
  const first = job.records[0]?.position ?? job.through;
  const last = job.records.at(-1)?.position ?? job.through;
  const toids = first === last ? [first] : [first, last];
  const noun = kind === "wallet" ? "payment" : "event";
  const what = job.records.length === 1 ? noun : `${job.records.length} ${noun}s`;
  return {
    id: [address, generation, ...toids, ...(repairTag ? [`r${repairTag}`] : [])].join("-"),
    name: `${what} ${toids.join(" to ")} of ${abbreviate(address)}`,
  };
}

export function parseJobId(id: string): { address: string; span: Span } | undefined {
  const [, address, ...toids] = /^([GC][A-Z2-7]{55})-\w+?-(\d+)(?:-(\d+))?(?:-r\w+)?$/.exec(id) ?? [];
  const [first, last] = toids.map(parseToid);
  return address && first ? { address, span: within(first, last) } : undefined;
}
