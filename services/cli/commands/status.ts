import ms from "ms";
import { loadSettings, needed, type Settings } from "../../../libs/config/settings.ts";
import type { Finding } from "../../../libs/health/finding.ts";
import { findingsIn } from "../../../libs/health/indexer-health.ts";
import { type Snapshot, takeSnapshot } from "../../../libs/health/snapshot.ts";
import { type QueueDepth, Queues } from "../../../libs/queues/queues.ts";
import { queueFindings, redisFinding } from "../../../libs/queues/upkeep.ts";
import { createLogger } from "../../../libs/runtime/logger.ts";
import { openDatabase } from "../../../libs/store/database.ts";
import { queuePrefix } from "../../../libs/store/installation.ts";
import { requireSchema } from "../../../libs/store/migrations.ts";
import { adminEnvironment } from "../admin-environment.ts";
import { type Format, printJson, printTable, say } from "../output.ts";

/** Opens the two servers itself: a whole context would load the Stellar SDK, which takes longer than all the rest. */
async function look(settings: Settings): Promise<[Snapshot, QueueDepth[] | null]> {
  const log = createLogger("silent");
  const db = openDatabase(needed(settings, "DATABASE_URL"), log);
  const queues = new Queues(needed(settings, "REDIS_URL"), log, () => queuePrefix(db, settings));
  try {
    await requireSchema(db);
    const snapshot = await takeSnapshot(db);
    if (snapshot.network === null) return [snapshot, []];
    const [depths, seenHere] = await Promise.all([
      queues.depths().catch(() => null),
      queueFindings(queues).catch((error: unknown) => [redisFinding(error)]),
    ]);
    const isNew = ({ kind, subject }: Finding): boolean =>
      !snapshot.reported.some((other) => other.kind === kind && other.subject === subject);
    snapshot.reported.push(...seenHere.filter(isNew));
    return [snapshot, depths];
  } finally {
    await Promise.all([db.$client.end(), queues.close()]);
  }
}

export async function status({ json }: Format): Promise<void> {
  const settings = loadSettings(adminEnvironment(), ["DATABASE_URL", "REDIS_URL"]);
  const [snapshot, queues] = await look(settings);
  const findings = findingsIn(snapshot, settings);
  if (json) return printJson({ ...snapshot, queues, findings });

  say(`${snapshot.network ?? "No network yet"}, newest ledger ${snapshot.tip_ledger ?? "unknown"}`);
  say();
  const streams = snapshot.streams.map(({ address, state, cursor_ledger, lag_ledgers, gaps, backfill }) => ({
    stream: address,
    state,
    cursor: cursor_ledger,
    lag: lag_ledgers,
    gaps: gaps.length,
    backfill:
      backfill &&
      `${backfill.percent}%${backfill.seconds_left === null ? "" : `, about ${ms(backfill.seconds_left * 1000, { long: true })} left`}`,
  }));
  printTable(streams, "Nothing is watched yet. Run `landfall wallets add <account>`.");
  say();
  printTable(
    snapshot.services.map(({ service, instances }) => ({ service, instances })),
    "No service is running.",
  );
  say();
  printTable(queues ?? [], queues ? "No queues yet." : "Redis cannot be reached.");
  say();
  for (const { degrades, subject, message } of findings)
    say(`${degrades ? "DEGRADED" : "NOTICE  "} ${subject ? `${subject}: ` : ""}${message}`);
  if (findings.length === 0) say("Healthy.");
}
