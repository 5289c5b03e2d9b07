import type { StreamKind } from "../../domain/ranges/kind.ts";
import { type Span, within } from "../../domain/ranges/spans.ts";
import { abbreviate } from "../../domain/stellar/abbreviate.ts";
import { parseToid } from "../../domain/stellar/toid.ts";
import type { Wire, WireContractEvent, WireDeposit } from "./wire.ts";

/** Raised when a payload changes shape. A worker fails any other version, and the poller reads the range again. */
export const JOB_VERSION = 2;

/** The range of one stream that a job is complete for, with records that turn out not to matter. */
export interface RangeJob extends Wire<Span> {
  v: number;
  stream: { address: string; kind: StreamKind; generation: string };
  provider: string;
}

export interface SourceRecord {
  position: bigint;
  raw: unknown;
  /** Set where the position is a later record's, because this one has none: it lies somewhere after this. */
  after?: bigint;
  /** Whose it is, on a page that was read for several wallets. */
  wallet?: string;
}

export interface RawRecord {
  position: string;
  /** Set for a record with no position of its own, which lies somewhere after this. */
  after?: string;
  raw: unknown;
}

export interface RawJob extends RangeJob {
  records: RawRecord[];
}

export interface AttributedJob extends RangeJob {
  deposits: WireDeposit[];
  events: WireContractEvent[];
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
