import type { Settings } from "../config/settings.ts";
import type { Logger } from "../runtime/logger.ts";
import { logAttempts } from "../store/attempts.ts";
import { inMs, NOW } from "../store/conditions.ts";
import { type Database, inTransaction, type Transaction } from "../store/database.ts";
import { claimDue, claimProbe, type Delivery, deleteDelivered } from "../store/deliveries.ts";
import {
  findEndpoint,
  type LiveEndpoint,
  lastAcceptedEvent,
  lockEndpoint,
  noteFailure,
  takeProbeTurn,
  updateEndpoint,
} from "../store/endpoints.ts";
import { countNewlyFailing, isLoneReject, rescheduleFailed } from "../store/failed-deliveries.ts";
import { NOTHING_OWED, type WakeUp } from "../store/outbox.ts";
import { markHealthy, enable, endRunOfFailures, flag } from "./endpoint-health.ts";
import { nextTry, retryAfterMs } from "./retry-policy.ts";
import type { SecretBox } from "./secrets.ts";
import { type Attempt, isSuccess, type Sender, type Target } from "./sender.ts";

/** A claimed delivery is started within this time or given back. */
export const START_WITHIN_MS = 3000;
const RECORD_WITHIN_MS = 7000;
const FAILING_IN_A_ROW = 3;

export interface ClaimedDelivery {
  delivery: Delivery;
  target: Target;
  claimedAt: Date;
  /** Claimed while the endpoint was flagged. Only such a success clears the flag. */
  wasFlagged: boolean;
}

export interface Sent extends ClaimedDelivery {
  attempt: Attempt;
}

export interface DeliveryTools {
  db: Database;
  settings: Settings;
  secretBox: SecretBox;
  sender: Sender;
  log: Logger;
  onSent(sent: Sent[]): void;
}

export const targetOf = (endpoint: LiveEndpoint, secretBox: SecretBox): Target => ({
  url: new URL(endpoint.url),
  secrets: [endpoint.secret, endpoint.isOverlapping ? endpoint.previousSecret : null].flatMap((sealed) =>
    sealed ? [secretBox.open(sealed, endpoint.id)] : [],
  ),
});

/** The bookkeeping around one endpoint's requests: what to send next, and what the answers mean. */
export class DeliveryStore {
  constructor(
    private readonly id: string,
    private readonly tools: DeliveryTools,
  ) {}

  get #leaseMs(): number {
    return START_WITHIN_MS + this.tools.settings.WEBHOOK_TIMEOUT + RECORD_WITHIN_MS;
  }

  async claim(limit: number): Promise<{ claims: ClaimedDelivery[]; isDraining: boolean }> {
    const { db, settings, secretBox } = this.tools;
    const endpoint = await findEndpoint(db, this.id);
    if (!endpoint) return { claims: [], isDraining: false };
    const target = targetOf(endpoint, secretBox);
    const claimedAt = new Date();
    const isDraining = endpoint.backlogThrough !== null && !endpoint.isFailing;
    const claimed = await claimDue(db, this.id, "current", limit, this.#leaseMs);
    if (isDraining)
      claimed.push(...(await inTransaction(db, (tx) => this.#claimBacklog(tx, limit - claimed.length))));
    if (endpoint.isProbeDue && claimed.length === 0) {
      const probe = async (tx: Transaction): Promise<Delivery[]> =>
        (await takeProbeTurn(tx, this.id, settings.WEBHOOK_PROBE_INTERVAL))
          ? claimProbe(tx, this.id, this.#leaseMs)
          : [];
      claimed.push(...(await inTransaction(db, probe)));
    }
    return {
      claims: claimed.map((delivery) => ({ delivery, target, claimedAt, wasFlagged: endpoint.isFailing })),
      isDraining,
    };
  }

  /** Records a group of attempts in one commit. */
  async record(sent: Sent[]): Promise<{ wakeUp: WakeUp; isFlagged: boolean }> {
    this.tools.onSent(sent);
    const verdict = await inTransaction(this.tools.db, (tx) => this.#record(tx, sent));
    return verdict === "in_doubt" ? this.#probeWithAcceptedEvent() : verdict;
  }

  /** The allowance is kept in the endpoint's row, so the cap holds over all dispatchers. */
  async #claimBacklog(tx: Transaction, room: number): Promise<Delivery[]> {
    const rate = this.tools.settings.WEBHOOK_DRAIN_RATE;
    const unspentMs = (await lockEndpoint(tx, this.id))?.unspentMs ?? 0;
    const allowance = Math.min(room, Math.floor((unspentMs * rate) / 1000));
    if (allowance <= 0) return [];
    const claimed = await claimDue(tx, this.id, "backlog", allowance, this.#leaseMs);
    const pacedThrough = inMs((claimed.length * 1000) / rate - unspentMs);
    await updateEndpoint(tx, this.id, claimed.length === 0 ? { backlogThrough: null } : { pacedThrough });
    return claimed;
  }

  async #record(tx: Transaction, sent: Sent[]): Promise<{ wakeUp: WakeUp; isFlagged: boolean } | "in_doubt"> {
    const { WEBHOOK_RETRY_SCHEDULE: schedule, WEBHOOK_PROBE_INTERVAL: probeMs } = this.tools.settings;
    await logAttempts(
      tx,
      this.id,
      sent.map(({ delivery, attempt }) => ({ eventSeq: delivery.eventSeq, attempt })),
    );
    // Locked before any delivery, as everywhere else, so that no two transactions wait for each other.
    const endpoint = await lockEndpoint(tx, this.id);
    if (!endpoint) return { wakeUp: NOTHING_OWED, isFlagged: true };

    const accepted = sent.filter(({ attempt }) => isSuccess(attempt));
    const failures = sent
      .filter(({ attempt }) => !isSuccess(attempt))
      .map(({ delivery, claimedAt, attempt }) => ({
        delivery,
        claimedAt,
        next: nextTry(schedule, delivery),
        retryAfterMs: retryAfterMs(attempt.retryAfter, attempt.startedAt),
      }));
    await deleteDelivered(
      tx,
      this.id,
      accepted.map(({ delivery }) => delivery),
    );

    const lastAccepted = accepted.at(-1);
    if (lastAccepted) {
      await updateEndpoint(tx, this.id, {
        lastSuccessAt: NOW,
        lastAcceptedSeq: BigInt(lastAccepted.delivery.eventSeq),
      });
      if (!endpoint.isFailing && endpoint.failuresSince) await endRunOfFailures(tx, endpoint, probeMs);
      if (endpoint.isFailing && accepted.some(({ wasFlagged }) => wasFlagged)) {
        await enable(tx, endpoint);
        endpoint.isFailing = false;
      }
    }
    await rescheduleFailed(tx, this.id, failures);
    if (failures.length > 0)
      await noteFailure(tx, endpoint, probeMs, Math.max(...failures.map((each) => each.retryAfterMs)));

    if (sent.some(({ attempt }) => attempt.statusCode === 410)) return this.#flag(tx, endpoint, "gone");
    const exhausted = failures.find(({ next }) => next.kind === "exhausted");
    if (exhausted && !endpoint.isFailing) {
      if (!(await isLoneReject(tx, this.id, exhausted.delivery, probeMs))) return "in_doubt";
      await markHealthy(tx, endpoint);
    }
    return { wakeUp: NOTHING_OWED, isFlagged: endpoint.isFailing };
  }

  /** Tells a dead receiver from one bad event, by sending again the last event that it accepted. */
  async #probeWithAcceptedEvent(): Promise<{ wakeUp: WakeUp; isFlagged: boolean }> {
    const { db, sender, secretBox } = this.tools;
    const [current, event] = await Promise.all([findEndpoint(db, this.id), lastAcceptedEvent(db, this.id)]);
    // A receiver may accept a repeat by its id alone, so that cannot outweigh many new events failing in a row.
    const isPattern = (await countNewlyFailing(db, this.id, FAILING_IN_A_ROW)) === FAILING_IN_A_ROW;
    const attempt =
      !isPattern &&
      current &&
      event &&
      (await sender.send(targetOf(current, secretBox), event.id, event.body));
    return inTransaction(db, async (tx) => {
      if (attempt) await logAttempts(tx, this.id, [{ eventSeq: event.seq, attempt }]);
      const endpoint = await lockEndpoint(tx, this.id);
      if (!endpoint || endpoint.isFailing) return { wakeUp: NOTHING_OWED, isFlagged: true };
      const works = (attempt && isSuccess(attempt)) || endpoint.failuresSince === null;
      if (!works) return this.#flag(tx, endpoint, "retries_exhausted");
      await markHealthy(tx, endpoint);
      return { wakeUp: NOTHING_OWED, isFlagged: false };
    });
  }

  async #flag(
    tx: Transaction,
    endpoint: LiveEndpoint,
    reason: "gone" | "retries_exhausted",
  ): Promise<{ wakeUp: WakeUp; isFlagged: boolean }> {
    if (!endpoint.isFailing) this.tools.log.error({ endpoint: this.id, reason }, "an endpoint is failing");
    return {
      wakeUp: await flag(tx, endpoint, reason, this.tools.settings.WEBHOOK_PROBE_INTERVAL),
      isFlagged: true,
    };
  }
}
