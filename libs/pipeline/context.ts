import type { Settings } from "../platform/config/settings.ts";
import type { Logger } from "../platform/log/logger.ts";
import type { Queues } from "../platform/queues/queues.ts";
import type { Database, Transaction } from "../store/db/database.ts";
import type { SourcePool } from "./fetch/source-pool.ts";

export interface PipelineContext {
  readonly settings: Settings;
  readonly log: Logger;
  readonly passphrase: string;
  readonly db: Database;
  readonly queues: Queues;
  readonly pool: SourcePool;
  /** Runs a transaction that changes streams, and has the pollers notice at once. */
  changeStreams<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result>;
}
