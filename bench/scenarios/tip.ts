import { runLive } from "../harness/live-network.ts";
import { milliseconds, percentile, row } from "../harness/report.ts";
import type { Servers } from "../harness/rig.ts";

export async function tip(servers: Servers, size = 15): Promise<void> {
  console.log("From the provider having a payment to its webhook arriving");
  const publicProvider = {
    ledgers: size,
    intervalMs: 5000,
    jitterMs: 400,
    otherPayments: 299,
    isRateLimited: true,
  };
  for (const wallets of [1, 1000]) {
    const { delaysMs, requestsPerHour, jobsPerLedger } = await runLive(servers, {
      ...publicProvider,
      wallets,
    });
    const label = wallets === 1 ? "One wallet" : "1,000 wallets";
    row(
      `${label}, rate-limited: median`,
      milliseconds(percentile(delaysMs, 0.5)),
      `(target under 500), worst ${milliseconds(percentile(delaysMs, 1))}`,
    );
    row(
      "  requests an hour",
      Math.round(requestsPerHour).toLocaleString("en"),
      `(target 3,600), ${jobsPerLedger.toFixed(1)} jobs a ledger`,
    );
  }
  const { delaysMs } = await runLive(servers, {
    wallets: 1,
    ledgers: size * 10,
    intervalMs: 300,
    jitterMs: 100,
    otherPayments: 0,
    isRateLimited: false,
    settings: { POLL_INTERVAL_MS: "100" },
  });
  row(
    "POLL_INTERVAL_MS=100: p99",
    milliseconds(percentile(delaysMs, 0.99)),
    `(target under 250), median ${milliseconds(percentile(delaysMs, 0.5))}`,
  );
}
