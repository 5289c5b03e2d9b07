import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Sent } from "../libs/pipeline/deliver/delivery-store.ts";
import { isSuccess } from "../libs/pipeline/deliver/sender.ts";
import type { SourcePool } from "../libs/pipeline/fetch/source-pool.ts";

// Labels come from fixed sets and from the settings, never from a wallet, an endpoint or an asset.

const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10];

export function createRegistry(): Registry {
  const registry = new Registry();
  // The default samples the event loop every 10 ms, which alone would keep an idle process busy.
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 1000 });
  return registry;
}

export function measureJobs(
  registry: Registry,
): (queue: string, outcome: "completed" | "failed", seconds: number) => void {
  const durations = new Histogram({
    name: "landfall_job_duration_seconds",
    help: "Time that this process spent on each job",
    labelNames: ["queue", "outcome"],
    buckets: SECONDS,
    registers: [registry],
  });
  return (queue, outcome, seconds) => durations.observe({ queue, outcome }, seconds);
}

export function measureProviders(registry: Registry, pools: () => SourcePool[]): void {
  const providers = (): SourcePool["providers"] => pools().flatMap((pool) => pool.providers);
  const common = { labelNames: ["provider"] as const, registers: [registry] };
  const counts = [
    [
      "landfall_provider_requests_total",
      "Requests that this process sent to a provider",
      (tracked) => tracked.source.client.requests,
    ],
    [
      "landfall_provider_errors_total",
      "Requests of this process that a provider failed",
      (tracked) => tracked.errors,
    ],
  ] satisfies [string, string, (tracked: SourcePool["providers"][number]) => number][];
  for (const [name, help, countOf] of counts) {
    new Counter({
      name,
      help,
      ...common,
      collect() {
        this.reset();
        for (const tracked of providers()) this.inc({ provider: tracked.name }, countOf(tracked));
      },
    });
  }
  new Gauge({
    name: "landfall_provider_budget_remaining",
    help: "Requests left of a provider's burst, where it has a budget",
    ...common,
    collect() {
      this.reset();
      for (const { name, source } of providers()) {
        const { remaining } = source.client.budget;
        if (remaining !== undefined) this.set({ provider: name }, remaining);
      }
    },
  });
}

export function measureWebhooks(registry: Registry): (sent: Sent[]) => void {
  const registers = [registry];
  const attempts = new Counter({
    name: "landfall_webhook_attempts_total",
    help: "Attempts that this process made",
    labelNames: ["outcome"],
    registers,
  });
  const durations = new Histogram({
    name: "landfall_webhook_attempt_seconds",
    help: "How long receivers took to answer",
    buckets: SECONDS,
    registers,
  });
  const delays = new Histogram({
    name: "landfall_webhook_latency_seconds",
    help: "From an event being written to its being accepted",
    buckets: [...SECONDS, 60, 600, 3600, 86_400],
    registers,
  });
  for (const outcome of ["accepted", "refused", "unanswered"]) attempts.inc({ outcome }, 0);
  return (sent) => {
    let [accepted, unanswered] = [0, 0];
    for (const { attempt, delivery } of sent) {
      durations.observe(attempt.durationMs / 1000);
      if (attempt.statusCode === null) unanswered++;
      if (!isSuccess(attempt)) continue;
      accepted++;
      const writtenAt = Date.parse(/"timestamp":"([^"]+)"/.exec(delivery.body)?.[1] ?? "");
      if (writtenAt)
        delays.observe(Math.max(0, attempt.startedAt.getTime() + attempt.durationMs - writtenAt) / 1000);
    }
    attempts.inc({ outcome: "accepted" }, accepted);
    attempts.inc({ outcome: "unanswered" }, unanswered);
    attempts.inc({ outcome: "refused" }, sent.length - accepted - unanswered);
  };
}
