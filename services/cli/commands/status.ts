import ms from "ms";
import { findingsIn } from "../../../libs/health/indexer-health.ts";
import { takeSnapshot } from "../../../libs/health/snapshot.ts";
import { type Format, printJson, printTable, say } from "../output.ts";
import { asOperator } from "../session.ts";

export function status({ json }: Format): Promise<void> {
  return asOperator(["REDIS_URL"], async ({ context }) => {
    const [snapshot, queues] = await Promise.all([
      takeSnapshot(context.db),
      context.queues.depths().catch(() => null),
    ]);
    const findings = findingsIn(snapshot, context.settings);
    if (json) return printJson({ ...snapshot, queues, findings });

    say(`${snapshot.network ?? "No network yet"}, newest ledger ${snapshot.tip_ledger ?? "unknown"}`);
    say();
    const streams = snapshot.streams.map(
      ({ address, state, cursor_ledger, lag_ledgers, gaps, backfill }) => ({
        stream: address,
        state,
        cursor: cursor_ledger,
        lag: lag_ledgers,
        gaps: gaps.length,
        backfill:
          backfill &&
          `${backfill.percent}%${backfill.seconds_left === null ? "" : `, about ${ms(backfill.seconds_left * 1000, { long: true })} left`}`,
      }),
    );
    printTable(streams, "Nothing is watched yet. Run `landfall wallets add <account>`.");
    say();
    printTable(
      snapshot.services.map(({ service, instances }) => ({ service, instances })),
      "No service is running.",
    );
    say();
    printTable(queues ?? [], "Redis cannot be reached.");
    say();
    for (const { degrades, subject, message } of findings)
      say(`${degrades ? "DEGRADED" : "NOTICE  "} ${subject ? `${subject}: ` : ""}${message}`);
    if (findings.length === 0) say("Healthy.");
  });
}
