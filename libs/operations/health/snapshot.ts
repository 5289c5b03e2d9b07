import type { StreamKind } from "../../domain/ranges/kind.ts";
import { ledgersLeft } from "../../domain/ranges/progress.ts";
import { presentStream, type StreamView } from "../../domain/ranges/view.ts";
import type { Dispute } from "../../domain/trust/trust.ts";
import { FAILING_AFTER_MS } from "../../pipeline/deliver/endpoint-findings.ts";
import type { Finding } from "../../platform/findings/finding.ts";
import type { Database } from "../../store/db/database.ts";
import { type Alarm, allAlarms } from "../../store/deposits/alarms.ts";
import { countInDoubt } from "../../store/deposits/unsettled-deposits.ts";
import { reportedFindings, type ServicePulse, servicePulses } from "../../store/history/heartbeats.ts";
import { readInstallation } from "../../store/history/installation.ts";
import { type FailingEndpoint, failingEndpoints } from "../../store/outbox/backlogs.ts";
import { countExhausted } from "../../store/outbox/failed-deliveries.ts";
import { countOpenDeadLetters } from "../../store/streams/dead-letters.ts";
import { progressOfAll, type StreamProgress } from "../../store/streams/streams.ts";
import { postgresFindings, restoreFindings } from "./database-findings.ts";

const MAX_ENDPOINTS = 1000;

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
    failingEndpoints(db, FAILING_AFTER_MS, MAX_ENDPOINTS),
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
    dispute: installation?.trust.state === "disputed" ? installation.trust : null,
    deposits_in_doubt: inDoubt,
    alarms: alarms.map(({ kind, subject, message }) => ({ kind, subject, message })),
    reported: [...reported, ...restore, ...(await postgresFindings(db))],
    dead_letters: deadLetters,
    rejected: exhausted,
    failing_endpoints: failing.map(({ id }) => id),
    endpoint_failures: failing,
  };
}
