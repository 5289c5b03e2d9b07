import type { Provider } from "./provider.ts";

export type StreamKind = "wallet" | "contract";

/** The ledgers that a provider holds. */
export interface Head {
  oldest: number;
  latest: number;
  latestClosedAt: Date;
  /** How many ledgers its own node is known to be ahead of it. */
  behindBy: number;
}

export interface SourceRecord {
  position: bigint;
  raw: unknown;
}

export interface Page {
  /** In order. They are all that there is up to `through`, unless the provider skipped pruned history. */
  records: SourceRecord[];
  /** Never inside an operation, and no further than this very answer proves. */
  through: bigint;
  hasMore: boolean;
  /** Nothing was listed after `through`, though the answer does not say how far that holds. */
  isQuietAfter: boolean;
  /** The provider said outright that its history starts later than was asked, at this ledger. */
  firstHeld?: number;
  /** The answer itself shows that nothing was skipped at its start. */
  isAnchored: boolean;
}

export interface Source {
  readonly provider: Provider;
  serves(kind: StreamKind): boolean;
  /** Throws if the provider is on another network. Where that takes a request of its own, only if thorough. */
  head(isThorough: boolean): Promise<Head>;
  read(address: string, after: bigint): Promise<Page>;
}
