import { describeDispute } from "../../domain/trust/trust.ts";
import { endpointFinding } from "../../pipeline/deliver/endpoint-findings.ts";
import { SERVICE_NAMES } from "../../platform/config/service-names.ts";
import type { Settings } from "../../platform/config/settings.ts";
import type { Finding } from "../../platform/findings/finding.ts";
import type { Database } from "../../store/db/database.ts";
import { type Snapshot, type StreamStatus, takeSnapshot } from "./snapshot.ts";

const MAX_LISTED = 100;

const seconds = (ms: number): string => `${Math.round(ms / 1000)} s`;

function* serviceFindings({ services }: Snapshot, settings: Settings): Generator<Finding> {
  for (const name of SERVICE_NAMES.filter((name) => name !== "api")) {
    const silentMs = services.find(({ service }) => service === name)?.silent_ms;
    if (silentMs !== undefined && silentMs <= settings.INDEXER_HEARTBEAT_STALE_THRESHOLD_MS) continue;
    const message = silentMs === undefined ? "is not running" : `has been silent for ${seconds(silentMs)}`;
    yield { kind: "service_down", degrades: true, subject: name, message };
  }
}

function* streamFindings(stream: StreamStatus, tip: number | null, settings: Settings): Generator<Finding> {
  const finding = (kind: string, message: string): Finding => ({
    kind,
    degrades: true,
    subject: stream.address,
    message,
  });
  if (stream.halt_reason !== null) yield finding("halted", stream.halt_reason);
  for (const gap of stream.gaps)
    yield finding("gap", `no provider has ledgers ${gap.from_ledger} to ${gap.to_ledger}`);
  const isWaitingForItsStart = tip !== null && stream.start_ledger > tip + 1;
  if (stream.state !== "active" || isWaitingForItsStart) return;
  const { INDEXER_LEDGER_GAP_WARNING: maxLag, INDEXER_CURSOR_STALE_AGE_WARNING_MS: maxStillMs } = settings;
  if (maxLag > 0 && (stream.lag_ledgers ?? 0) > maxLag) {
    yield finding("lagging", `is ${stream.lag_ledgers} ledgers behind the network`);
  }
  if (maxStillMs > 0 && stream.still_for_ms > maxStillMs) {
    yield finding("stale_cursor", `has not advanced for ${seconds(stream.still_for_ms)}`);
  }
}

/** Everything that is wrong, the most severe first. */
export function findingsIn(snapshot: Snapshot, settings: Settings): Finding[] {
  const notice = (kind: string, subject: string | null, message: string): Finding => ({
    kind,
    degrades: false,
    subject,
    message,
  });
  return [
    ...serviceFindings(snapshot, settings),
    ...snapshot.streams.flatMap((stream) => [...streamFindings(stream, snapshot.tip_ledger, settings)]),
    ...(snapshot.dead_letters > 0
      ? [notice("dead_letters", null, `${snapshot.dead_letters} dead letters are open`)]
      : []),
    ...(snapshot.dispute
      ? [{ ...notice("providers_disagree", null, describeDispute(snapshot.dispute)), degrades: true }]
      : []),
    ...(snapshot.deposits_in_doubt > 0
      ? [
          notice(
            "deposits_in_doubt",
            null,
            `${snapshot.deposits_in_doubt} from replaced ledgers, neither found again nor reversed yet`,
          ),
        ]
      : []),
    ...snapshot.alarms.map(({ kind, subject, message }) => notice(kind, subject, message)),
    ...snapshot.reported,
    ...snapshot.rejected.map(({ id, deliveries }) =>
      notice("deliveries_rejected", id, `has refused ${deliveries} events through every retry`),
    ),
    ...snapshot.endpoint_failures.map(endpointFinding),
  ].sort((a, b) => Number(b.degrades) - Number(a.degrades));
}

export interface IndexerHealth extends Pick<Snapshot, "tip_ledger" | "services" | "dead_letters"> {
  status: "healthy" | "degraded";
  max_lag_ledgers: number;
  gaps: number;
  findings: Finding[];
}

export async function indexerHealth(db: Database, settings: Settings): Promise<IndexerHealth> {
  const snapshot = await takeSnapshot(db);
  const findings = findingsIn(snapshot, settings);
  const active = snapshot.streams.filter(({ state }) => state === "active");
  return {
    status: findings.some(({ degrades }) => degrades) ? "degraded" : "healthy",
    tip_ledger: snapshot.tip_ledger,
    max_lag_ledgers: Math.max(0, ...active.map(({ lag_ledgers }) => lag_ledgers ?? 0)),
    gaps: snapshot.streams.reduce((sum, { gaps }) => sum + gaps.length, 0),
    dead_letters: snapshot.dead_letters,
    services: snapshot.services,
    findings: findings.slice(0, MAX_LISTED),
  };
}
