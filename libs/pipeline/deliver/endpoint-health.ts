import { randomBytes } from "node:crypto";
import { eventId } from "../../domain/events/event.ts";
import { NOW } from "../../store/db/conditions.ts";
import type { Transaction } from "../../store/db/database.ts";
import { type LiveEndpoint, noteFailure, updateEndpoint } from "../../store/outbox/endpoints.ts";
import { bringForward, restartSchedules } from "../../store/outbox/failed-deliveries.ts";
import { emit, NOTHING_OWED, type WakeUp } from "../../store/outbox/outbox.ts";

// Each of these changes an endpoint that the transaction has locked.

/** A shorter run is requests finishing out of order, not a receiver that was away. */
const MIN_OUTAGE_MS = 1000;

const NO_FAILURES = { failuresSince: null, probeAt: null };
const DRAIN_FROM_NOW = { backlogThrough: NOW, pacedThrough: NOW };
/** The 503s of an outage say nothing about the rate that the receiver takes when it is up. */
const AFTER_OUTAGE = { ...DRAIN_FROM_NOW, rateLimit: null };

/** The receiver is back: what waits for a retry need not wait any longer. */
export async function endRunOfFailures(
  tx: Transaction,
  endpoint: LiveEndpoint,
  probeIntervalMs: number,
): Promise<void> {
  const wasOutage = endpoint.failingForMs >= probeIntervalMs;
  if (wasOutage) await bringForward(tx, endpoint.id, "all");
  else if (endpoint.failingForMs >= MIN_OUTAGE_MS) await bringForward(tx, endpoint.id, "untested");
  await updateEndpoint(tx, endpoint.id, { ...NO_FAILURES, ...(wasOutage && AFTER_OUTAGE) });
}

/** The receiver works, so an exhausted delivery is rejected for its own content and stays where it is. */
export async function markHealthy(tx: Transaction, endpoint: LiveEndpoint): Promise<void> {
  await bringForward(tx, endpoint.id, "untested");
  await updateEndpoint(tx, endpoint.id, NO_FAILURES);
}

/** Has everything that is due now go at the capped rate. */
export const startDraining = (tx: Transaction, endpointId: string): Promise<void> =>
  updateEndpoint(tx, endpointId, DRAIN_FROM_NOW);

export async function enable(tx: Transaction, endpoint: LiveEndpoint): Promise<void> {
  await bringForward(tx, endpoint.id, "all");
  await restartSchedules(tx, endpoint.id);
  await updateEndpoint(tx, endpoint.id, { isFailing: false, ...NO_FAILURES, ...AFTER_OUTAGE });
}

export async function flag(
  tx: Transaction,
  endpoint: LiveEndpoint,
  reason: "gone" | "retries_exhausted",
  probeInMs: number,
): Promise<WakeUp> {
  if (endpoint.isFailing) return NOTHING_OWED;
  await noteFailure(tx, endpoint, probeInMs, 0);
  await updateEndpoint(tx, endpoint.id, { isFailing: true });
  // The origin alone: a path or query may hold a credential, and this goes to other receivers.
  const data = { endpoint_id: endpoint.id, origin: new URL(endpoint.url).origin, reason };
  const id = eventId(endpoint.id, "endpoint.failing", randomBytes(6).toString("hex"));
  return emit(tx, [{ id, type: "endpoint.failing", data }]);
}
