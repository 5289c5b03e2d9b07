import { type Alarm, allAlarms } from "../store/alarms.ts";
import { type FailingEndpoint, failingEndpoints } from "../store/backlogs.ts";
import type { Database } from "../store/database.ts";
import { countOpenDeadLetters } from "../store/dead-letters.ts";
import { countExhausted } from "../store/failed-deliveries.ts";
import { reportedFindings, type ServicePulse, servicePulses } from "../store/heartbeats.ts";
import { readInstallation } from "../store/installation.ts";
import type { Dispute } from "../store/schema/streams.ts";
import { progressOfAll, type StreamProgress } from "../store/streams.ts";
import { countInDoubt } from "../store/unsettled-deposits.ts";
import type { StreamKind } from "../streams/kind.ts";
import { ledgersLeft } from "../streams/progress.ts";
import { presentStream, type StreamView } from "../streams/view.ts";
import { FAILING_AFTER_MS } from "./endpoint-findings.ts";
import type { Finding } from "./finding.ts";
import { postgresFindings } from "./postgres-findings.ts";
import { restoreFindings } from "./restore-findings.ts";

const MOST_ENDPOINTS = 1000;

export interface StreamStatus extends StreamView {
  address: string;
  kind: StreamKind;
  lag_ledgers: number | null;
  /** Time since the cursor last moved. A quiet ledger moves it too. */
  still_for_ms: number;
  backfill: { percent: number; ledgers_left: number; seconds_left: number | null } | null;
}

export interface Snapshot {
  network: string | null;
  tip_ledger: number | null;
  services: ServicePulse[];
  streams: StreamStatus[];
  dispute: Dispute | null;
  deposits_in_doubt: number;
  alarms: Pick<Alarm, "kind" | "subject" | "message">[];
  /** What running processes, and the record of restores, say is wrong. */
  reported: Finding[];
  dead_letters: number;
  /** Flagged, or owed events and accepting none. */
  failing_endpoints: string[];
  /** Why each of those fails, and what it is owed. */
  endpoint_failures: FailingEndpoint[];
  /** Endpoints that work, and how many events each has refused through every retry. */
  rejected: { id: string; deliveries: number }[];
}

function backfillOf(stream: StreamProgress, tip: number | null): StreamStatus["backfill"] {
  if (stream.backlogForMs === null || !stream.backlogLedgers || tip === null) return null;
  const left = ledgersLeft(stream, tip);
  const done = Math.max(0, stream.backlogLedgers - left);
  const elapsedS = stream.backlogForMs / 1000;
  return {
    percent: Math.floor((100 * done) / stream.backlogLedgers),
    ledgers_left: left,
    seconds_left: done > 0 ? Math.ceil((elapsedS * left) / done) : null,
  };
}

/** The state of the whole system, as Postgres has it. Health and `landfall status` both read this. */
export async function takeSnapshot(db: Database): Promise<Snapshot> {
  const [
    installation,
    services,
    streams,
    deadLetters,
    failing,
    exhausted,
    alarms,
    inDoubt,
    reported,
    restore,
  ] = await Promise.all([
    readInstallation(db),
    servicePulses(db),
    progressOfAll(db),
    countOpenDeadLetters(db),
    failingEndpoints(db, FAILING_AFTER_MS, MOST_ENDPOINTS),
    countExhausted(db),
    allAlarms(db),
    countInDoubt(db),
    reportedFindings(db),
    restoreFindings(db),
  ]);
  const tip = installation?.tipLedger ?? null;
  return {
    network: installation?.passphrase ?? null,
    tip_ledger: tip,
    services,
    streams: streams.map((stream) => {
      const view = presentStream(stream);
      return Object.assign(view, {
        address: stream.address,
        kind: stream.kind,
        lag_ledgers: tip === null ? null : Math.max(0, tip - view.cursor_ledger),
        backfill: backfillOf(stream, tip),
        still_for_ms: stream.stillForMs,
      });
    }),
    dispute: installation?.dispute ?? null,
    deposits_in_doubt: inDoubt,
    alarms: alarms.map(({ kind, subject, message }) => ({ kind, subject, message })),
    reported: [...reported, ...restore, ...(await postgresFindings(db))],
    dead_letters: deadLetters,
    rejected: exhausted,
    failing_endpoints: failing.map(({ id }) => id),
    endpoint_failures: failing,
  };
}
