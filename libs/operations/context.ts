import type { PipelineContext } from "../pipeline/context.ts";
import type { SecretBox } from "../pipeline/deliver/secrets.ts";
import type { TargetGuard } from "../pipeline/deliver/target-guard.ts";
import type { SourcePool } from "../pipeline/fetch/source-pool.ts";
import type { Role } from "../platform/access/roles.ts";
import type { Settings } from "../platform/config/settings.ts";
import type { Queues } from "../platform/queues/queues.ts";
import type { Database, Transaction } from "../store/db/database.ts";

export interface Context extends PipelineContext {
  /** Names this process. */
  readonly instance: string;
  readonly db: Database;
  readonly queues: Queues;
  readonly guard: TargetGuard;
  readonly secretBox: SecretBox;
  /** Providers with a state of their own, which their user may close early. The request budget is shared all the same. */
  openPool(changes?: Partial<Settings>): SourcePool;
  /** Runs a transaction that changes streams, and has the pollers notice at once. */
  changeStreams<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result>;
}

/** Someone acting on the system, by the name that the audit trail will show. */
export interface Operator {
  context: Context;
  actor: string;
  role: Role;
}
