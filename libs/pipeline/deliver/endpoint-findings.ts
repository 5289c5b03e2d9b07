import ms from "ms";
import type { Finding } from "../../platform/findings/finding.ts";
import type { Backlog, FailingEndpoint } from "../../store/outbox/backlogs.ts";

/** A receiver's restart is shorter. With the default timeout, one that hangs is still reported within a minute. */
export const FAILING_AFTER_MS = 30_000;

const duration = (seconds: number): string => ms(seconds * 1000 || 1000, { long: true });

export function describeBacklog({ owed, oldest_seconds, is_exact }: Backlog): string {
  const [count, age] = [owed.toLocaleString("en"), duration(oldest_seconds)];
  if (!is_exact) return `More than ${count} events are owed, the oldest at least ${age} old`;
  if (owed === 0) return "No event is owed";
  return owed === 1 ? `1 event is owed, ${age} old` : `${count} events are owed, the oldest ${age} old`;
}

/** Health needs no token, so it gives the kind of error and none of the hosts that its text may name. */
const CAUSES: [RegExp, string][] = [
  [/^the proxy/, "the proxy opens no tunnel to it"],
  [/WEBHOOK_ALLOW_CIDRS/, "its address is private and not in WEBHOOK_ALLOW_CIDRS"],
  [/ENOTFOUND|EAI_AGAIN/, "its name does not resolve"],
  [/ECONNREFUSED/, "it refuses connections"],
  [/certificate|\b(SSL|TLS)\b/i, "TLS fails"],
];

function causeOf({ last_status_code: status, last_error: error }: FailingEndpoint): string {
  if (status !== null && status >= 300) return `it answers ${status}`;
  return CAUSES.find(([pattern]) => pattern.test(error ?? ""))?.[1] ?? "it does not answer deliveries";
}

export function endpointFinding(endpoint: FailingEndpoint): Finding {
  const state = endpoint.is_failing
    ? "is flagged as failing"
    : `has been failing for ${duration(endpoint.failing_seconds)}`;
  return {
    kind: "endpoint_failing",
    degrades: false,
    subject: endpoint.id,
    message: `${state}: ${causeOf(endpoint)}. ${describeBacklog(endpoint)}`,
  };
}
