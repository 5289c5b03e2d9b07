import type { AttributedArrival } from "../deposits/deposit.ts";
import { abbreviate } from "../stellar/address.ts";
import type { Span } from "../streams/spans.ts";

/** Raised when a payload changes shape. A worker fails any other version, and the poller reads the range again. */
export const JOB_VERSION = 1;

/** What is left of a type after JSON: exact numbers, bytes and times travel as strings. */
type Wire<T> = { [Key in keyof T]: WireValue<T[Key]> };
type WireValue<V> = V extends bigint | Buffer | Date ? string : V;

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

export const depositToWire = (deposit: AttributedArrival, raw: unknown): WireDeposit => ({
  ...deposit,
  operationId: String(deposit.operationId),
  ledgerClosedAt: deposit.ledgerClosedAt.toISOString(),
  amountStroops: String(deposit.amountStroops),
  muxedId: deposit.muxedId?.toString() ?? null,
  memo: deposit.memo?.toString("base64") ?? null,
  raw,
});

export const depositFromWire = (wire: WireDeposit): AttributedArrival & { raw: unknown } => ({
  ...wire,
  operationId: BigInt(wire.operationId),
  ledgerClosedAt: new Date(wire.ledgerClosedAt),
  amountStroops: BigInt(wire.amountStroops),
  muxedId: wire.muxedId === null ? null : BigInt(wire.muxedId),
  memo: wire.memo === null ? null : Buffer.from(wire.memo, "base64"),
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
