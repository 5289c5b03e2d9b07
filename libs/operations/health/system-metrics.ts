import { Gauge, Registry } from "prom-client";
import { OUTCOMES } from "../../domain/deposits/deposit.ts";
import { STREAM_KINDS } from "../../domain/ranges/kind.ts";
import { SERVICE_NAMES } from "../../platform/config/service-names.ts";
import { countByOutcome } from "../../store/deposits/deposit-totals.ts";
import { newestCheckpoint } from "../../store/history/checkpoints.ts";
import { countDue } from "../../store/outbox/deliveries.ts";
import type { Context } from "../context.ts";
import { findingsIn } from "./indexer-health.ts";
import { type Snapshot, takeSnapshot } from "./snapshot.ts";

type Sample = number | [labels: Record<string, string>, value: number][];
type Add = (name: string, help: string, sample: Sample) => void;

const SECONDS_A_LEDGER = 5;

function addStreams(add: Add, { streams, tip_ledger }: Snapshot, tipAgeS: number): void {
  const byKind = (measure: (ofKind: Snapshot["streams"]) => number): Sample =>
    STREAM_KINDS.map((kind) => [{ kind }, measure(streams.filter((stream) => stream.kind === kind))]);
  const active = (some: Snapshot["streams"]): Snapshot["streams"] =>
    some.filter(({ state }) => state === "active");
  const lag = (some: Snapshot["streams"]): number =>
    active(some).reduce((most, { lag_ledgers }) => Math.max(most, lag_ledgers ?? 0), 0);
  add("tip_ledger", "The newest ledger that a provider has shown", tip_ledger ?? 0);
  add("lag_ledgers", "Ledgers by which the slowest active stream trails the tip", byKind(lag));
  add(
    "lag_seconds",
    "About how old the slowest active stream's last ledger is",
    byKind((some) => (active(some).length > 0 ? tipAgeS + lag(some) * SECONDS_A_LEDGER : 0)),
  );
  add(
    "gaps",
    "Ranges of history that no provider has",
    byKind((some) => some.reduce((sum, { gaps }) => sum + gaps.length, 0)),
  );
  add(
    "streams",
    "Watched wallets and contracts",
    STREAM_KINDS.flatMap((kind) =>
      ["active", "paused", "halted"].map((state): [Record<string, string>, number] => [
        { kind, state },
        streams.filter((each) => each.kind === kind && each.state === state).length,
      ]),
    ),
  );
}

async function addDatabase(add: Add, { db, settings }: Context): Promise<void> {
  const [snapshot, checkpoint, outcomes, due] = await Promise.all([
    takeSnapshot(db),
    newestCheckpoint(db),
    countByOutcome(db),
    countDue(db),
  ]);
  const countOf = (outcome: string): number => outcomes.find((row) => row.outcome === outcome)?.count ?? 0;
  const findings = findingsIn(snapshot, settings);
  addStreams(
    add,
    snapshot,
    checkpoint ? Math.max(0, (Date.now() - checkpoint.closedAt.getTime()) / 1000) : 0,
  );
  add("degraded", "1 while /health/indexer answers 503", Number(findings.some(({ degrades }) => degrades)));
  add(
    "findings",
    "What /health/indexer reports, by kind",
    [...new Set(findings.map(({ kind }) => kind))].map((kind) => [
      { kind },
      findings.filter((each) => each.kind === kind).length,
    ]),
  );
  add(
    "service_instances",
    "Running processes of each service",
    SERVICE_NAMES.map((name) => [
      { name },
      snapshot.services.find(({ service }) => service === name)?.instances ?? 0,
    ]),
  );
  add(
    "deposits",
    "Recorded deposits, by what has become of them",
    OUTCOMES.map((outcome) => [{ outcome }, countOf(outcome)]),
  );
  add("quarantine_size", "Quarantined deposits that wait for a person, without dust", countOf("quarantined"));
  add("dead_letters", "Open dead letters", snapshot.dead_letters);
  add(
    "failing_endpoints",
    "Endpoints that are flagged, or owed events and accepting none",
    snapshot.failing_endpoints.length,
  );
  const failures = snapshot.endpoint_failures;
  add(
    "failing_endpoints_owed",
    "Events owed to those, at least",
    failures.reduce((sum, { owed }) => sum + owed, 0),
  );
  add(
    "failing_endpoints_oldest_seconds",
    "The age of the oldest of those events",
    Math.max(0, ...failures.map(({ oldest_seconds }) => oldest_seconds)),
  );
  add("deliveries_due", `Deliveries whose time has come, counted up to ${due.limit}`, due.count);
  add("deliveries_oldest_due_seconds", "How long the oldest of those has waited", due.oldestSeconds);
}

async function addQueues(add: Add, { queues }: Context): Promise<void> {
  const depths = await queues.depths();
  add(
    "queue_depth",
    "Jobs on each queue",
    depths.flatMap((depth) =>
      (["waiting", "active", "failed"] as const).map((state): [Record<string, string>, number] => [
        { queue: depth.queue, state },
        depth[state],
      ]),
    ),
  );
  add(
    "queue_oldest_job_seconds",
    "How long the next job has waited",
    depths.map(({ queue, oldest_seconds }) => [{ queue }, oldest_seconds]),
  );
}

/** The state of the whole installation, read when asked. A server that is away drops its part and says so. */
export async function systemMetrics(context: Context): Promise<string> {
  const registry = new Registry();
  const add: Add = (name, help, sample) => {
    const samples = typeof sample === "number" ? [[{}, sample] as const] : sample;
    const gauge = new Gauge({
      name: `landfall_${name}`,
      help,
      labelNames: Object.keys(samples[0]?.[0] ?? { kind: "" }),
      registers: [registry],
    });
    for (const [labels, value] of samples) gauge.set(labels, value);
  };
  const [postgres, redis] = await Promise.allSettled([addDatabase(add, context), addQueues(add, context)]);
  add(
    "server_up",
    "Whether each server answered",
    Object.entries({ postgres, redis }).map(([server, { status }]) => [
      { server },
      Number(status === "fulfilled"),
    ]),
  );
  return registry.metrics();
}
