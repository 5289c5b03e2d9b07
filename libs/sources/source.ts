import type { Provider } from "./provider.ts";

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
  /** It ends in records whose position cannot be read, so what follows `through` is not quiet. */
  hasLeftovers?: boolean;
  /** The answer itself shows that nothing was skipped at its start. */
  isAnchored: boolean;
}

export interface Source {
  readonly provider: Provider;
  /** Throws if the provider is on another network. */
  head(): Promise<Head>;
  read(address: string, after: bigint): Promise<Page>;
}
