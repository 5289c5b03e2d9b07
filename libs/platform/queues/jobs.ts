import type { StreamKind } from "../../domain/ranges/kind.ts";
import { type Span, within } from "../../domain/ranges/spans.ts";
import { abbreviate } from "../../domain/stellar/abbreviate.ts";
import { parseToid } from "../../domain/stellar/toid.ts";
import type { Wire, WireArrival, WireContractEvent, WireDeposit } from "./wire.ts";

/** Raised when a payload changes shape. A worker fails any other version, and the poller reads the range again. */
export const JOB_VERSION = 3;

/** The range of one stream that a job is complete for, with records that turn out not to matter. */
export interface JobPart extends Wire<Span> {
  stream: { address: string; kind: StreamKind; generation: string };
}

/** One operation or event, as a source has read it. With neither `arrivals` nor `unreadable`, `raw` is a contract's event. */
export interface RawRecord {
  position: string;
  /** Set for a record with no position of its own, which lies somewhere after this. */
  after?: string;
  /** What it paid the wallet. */
  arrivals?: WireArrival[];
  /** Why it cannot be understood. `raw` is then all that the provider sent. */
  unreadable?: string;
  raw?: unknown;
}

export interface RawPart extends JobPart {
  records: RawRecord[];
}

export interface AttributedPart extends JobPart {
  deposits: WireDeposit[];
  events: WireContractEvent[];
  unreadable: (RawRecord & { unreadable: string })[];
  /** Positions of the records that were understood and are not deposits. */
  ignored: string[];
}

/** Its parts are of one kind, each of another stream, and commit together. */
interface Job<Part> {
  v: number;
  provider: string;
  parts: Part[];
  /** The provider's record of each arrival. They are most of a job and are only stored, so they travel compressed. */
  raws: string;
}

export type RawJob = Job<RawPart>;
export type AttributedJob = Job<AttributedPart>;

/** Only a wake-up: what is owed is in Postgres. */
export interface DeliveriesJob {
  v: number;
  endpoints: string[];
}

export const spanOf = (part: JobPart): Span => ({ after: BigInt(part.after), through: BigInt(part.through) });

/** One contract call can pay a wallet some dozens of times. */
export const rowsIn = ({ arrivals }: RawRecord): number => arrivals?.length || 1;

export const recordsIn = ({ parts }: RawJob): RawRecord[] => parts.flatMap(({ records }) => records);

/**
 * A job is named by its TOID, or a run by its first and last. BullMQ drops a job whose id it still
 * retains, so a repair adds a tag of its own.
 */
export function labelOf(job: RawJob, repairTag?: string): { id: string; name: string } {
  const [{ stream, through }] = job.parts as [RawPart];
  const positions = recordsIn(job).map(({ position }) => position);
  const ordered = job.parts.length > 1 ? positions.sort((a, b) => Number(BigInt(a) - BigInt(b))) : positions;
  const toids = [...new Set([ordered[0] ?? through, ordered.at(-1) ?? through])];
  const noun = stream.kind === "wallet" ? "payment" : "event";
  const what = positions.length === 1 ? noun : `${positions.length} ${noun}s`;
  const [owner, whose] =
    job.parts.length > 1
      ? ["wallets", `${job.parts.length} wallets`]
      : [stream.address, abbreviate(stream.address)];
  return {
    id: [owner, stream.generation, ...toids, ...(repairTag ? [`r${repairTag}`] : [])].join("-"),
    name: `${what} ${toids.join(" to ")} of ${whose}`,
  };
}

/** A job of many wallets has no address. */
export function parseJobId(id: string): { address?: string; span: Span } | undefined {
  const [, address, ...toids] =
    /^(?:([GC][A-Z2-7]{55})|wallets)-\w+?-(\d+)(?:-(\d+))?(?:-r\w+)?$/.exec(id) ?? [];
  const [first, last] = toids.map(parseToid);
  return first ? { address, span: within(first, last) } : undefined;
}
