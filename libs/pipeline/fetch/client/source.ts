import type { Arrival } from "../../../domain/deposits/deposit.ts";
import type { StreamKind } from "../../../domain/ranges/kind.ts";
import type { Span } from "../../../domain/ranges/spans.ts";
import { Unreadable } from "../../../domain/stellar/unreadable.ts";
import type { RawRecord } from "../../../platform/queues/jobs.ts";
import { arrivalToWire } from "../../../platform/queues/wire.ts";
import type { Urgency } from "./budget.ts";
import type { Listed } from "./paging.ts";
import type { ProviderClient } from "./provider-client.ts";

/** A page starts after `after`, and need not go past `through`. Several wallets are read in whole ledgers. */
export interface Query extends Span {
  kind: StreamKind;
  addresses: ReadonlySet<string>;
  urgency: Urgency;
  /** How many records are expected, for a source that cannot stop at a position. */
  limit?: number;
}

export interface SourceRecord {
  address: string;
  position: bigint;
  record: RawRecord;
  raws: string[];
}

/** `decode` gives each arrival with the provider's record of it. Without it, the record is a contract's event. */
export function sourceRecord(
  address: string,
  { position, after, raw }: Listed,
  decode?: () => { arrival: Arrival; raw: unknown }[],
): SourceRecord {
  const record: RawRecord = { position: String(position), after: after?.toString() };
  let raws: string[] = [];
  try {
    const decoded = decode?.();
    if (decoded) record.arrivals = decoded.map(({ arrival }) => arrivalToWire(arrival));
    else record.raw = raw;
    raws = decoded?.map((each) => JSON.stringify(each.raw)) ?? [];
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    Object.assign(record, { unreadable: error.message, raw });
  }
  return { address, position, record, raws };
}

/** The ledgers that a provider holds. */
export interface Head {
  oldest: number;
  latest: number;
  latestClosedAt: Date;
  /** How many ledgers its own node is known to be ahead of it. */
  behindBy: number;
}

export interface LedgerHeader {
  sequence: number;
  hash: string;
  previousHash?: string;
  closedAt: Date;
}

export interface Page {
  /** In order. They are all that there is up to `through`, unless the provider skipped pruned history. */
  records: SourceRecord[];
  /** The last record or the end of a ledger, and no further than this very answer proves. */
  through: bigint;
  hasMore: boolean;
  /** Nothing was listed after `through`, though the answer does not say how far that holds. */
  isQuietAfter: boolean;
  /** The answer itself shows that nothing was skipped at its start. */
  isAnchored: boolean;
  /** The ledger of the first thing listed, wanted or not. */
  firstListed?: number;
  /** The provider has pruned the ledgers that were asked for, or lacks their events. It can be read from this one. */
  firstHeld?: number;
  /** It knows nothing of the account, which is what it says of one that is not funded yet. */
  isUnknown?: boolean;
}

export interface Source {
  readonly client: ProviderClient;
  /** Whether asking for the next ledger is a cheaper and fresher sign of it than asking for the head. */
  readonly probesByLedger: boolean;
  /** Whether it shows an issuer what contract calls pay it in its own asset. */
  readonly showsBurns: boolean;
  serves(kind: StreamKind): boolean;
  /** Why a kind that it could serve must not be read from it. */
  objection(kind: StreamKind): string | undefined;
  /** Throws if the provider is on another network. Where that takes a request of its own, only if thorough. */
  head(isThorough: boolean): Promise<Head>;
  ledger(sequence: number): Promise<LedgerHeader | undefined>;
  transaction(hash: string): Promise<{ successful: boolean; ledger: number } | undefined>;
  read(query: Query): Promise<Page>;
}
