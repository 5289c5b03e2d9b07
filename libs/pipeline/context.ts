import type { Settings } from "../platform/config/settings.ts";
import type { ProcessFindings } from "../platform/findings/process-findings.ts";
import type { Logger } from "../platform/log/logger.ts";
import type { Clock } from "../platform/loop/clock.ts";
import type { Queues } from "../platform/queues/queues.ts";
import type { Store } from "../store/store.ts";
import type { SourcePool } from "./fetch/source-pool.ts";

export type JobQueues = Pick<
  Queues,
  "addRaw" | "underWay" | "wakeDispatchers" | "wakePollers" | "onStreamsChanged"
>;

/** All that ingest and the verifier know of the world outside. */
export interface PipelineContext {
  readonly settings: Settings;
  readonly log: Logger;
  readonly findings: ProcessFindings;
  readonly passphrase: string;
  readonly clock: Clock;
  readonly store: Store;
  readonly queues: JobQueues;
  readonly pool: SourcePool;
}
