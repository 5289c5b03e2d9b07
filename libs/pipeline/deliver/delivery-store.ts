import type { Settings } from "../../platform/config/settings.ts";
import type { Logger } from "../../platform/log/logger.ts";
import { jittered } from "../../platform/loop/loop.ts";
import { inMs, NOW } from "../../store/db/conditions.ts";
import { type Database, inTransaction, type Transaction } from "../../store/db/database.ts";
import { type Attempt, logAttempts } from "../../store/outbox/attempts.ts";
import { claimDue, claimProbe, type Delivery, deleteDelivered } from "../../store/outbox/deliveries.ts";
import {
  findEndpoint,
  type LiveEndpoint,
  lastAcceptedEvent,
  lockEndpoint,
  noteFailure,
  noteSilence,
  takeProbeTurn,
  updateEndpoint,
} from "../../store/outbox/endpoints.ts";
import { countNewlyFailing, isLoneReject, rescheduleFailed } from "../../store/outbox/failed-deliveries.ts";
import { NOTHING_OWED, type WakeUp } from "../../store/outbox/outbox.ts";
import { enable, endRunOfFailures, flag, markHealthy } from "./endpoint-health.ts";
import { isThrottled, maxBurstMs, nextPace, throttleBackoffMs } from "./rate-limit.ts";
import { nextTry, retryAfterMs } from "./retry-policy.ts";
import type { SecretBox } from "./secrets.ts";
import { isSuccess, type Sender } from "./sender.ts";
import { type Target, targetOf } from "./target.ts";

/** A claimed delivery is started within this time or given back. */
export const START_WITHIN_MS = 3000;
const RECORD_WITHIN_MS = 7000;
const FAILING_IN_A_ROW = 3;
/** Wide, so that a retry does not land in the same part of the receiver's window again. */
const BACKOFF_JITTER = 0.5;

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

/** The bookkeeping around one endpoint's requests: what to send next, and what the answers mean. */
export class DeliveryStore {
  constructor(
    private readonly id: string,
    private readonly tools: DeliveryTools,
  ) {}

  get #leaseMs(): number {
    return START_WITHIN_MS + this.tools.settings.WEBHOOK_TIMEOUT + RECORD_WITHIN_MS;
  }

  /** `isPaced` says that more may be due, and is waiting for its allowance. */
  async claim(limit: number): Promise<{ claims: ClaimedDelivery[]; isPaced: boolean }> {
    const { db, settings, secretBox } = this.tools;
    const endpoint = await findEndpoint(db, this.id);
    if (!endpoint) return { claims: [], isPaced: false };
    // Before any claim, so that a dispatcher with the wrong key leaves the work to the others.
    const target = targetOf(endpoint, secretBox);
    const claimedAt = new Date();
    const isLimited = endpoint.rateLimit !== null;
    const claimed = isLimited ? [] : await claimDue(db, this.id, "current", limit, this.#leaseMs);
    let isPaced = !endpoint.isFailing && (isLimited || endpoint.backlogThrough !== null);
    if (isPaced) {
      const paced = await inTransaction(db, (tx) => this.#claimPaced(tx, limit - claimed.length));
      claimed.push(...paced.deliveries);
      isPaced = paced.mayHaveMore;
    }
    if (endpoint.isProbeDue && claimed.length === 0) {
      const probe = async (tx: Transaction): Promise<Delivery[]> =>
        (await takeProbeTurn(tx, this.id, settings.WEBHOOK_PROBE_INTERVAL))
          ? claimProbe(tx, this.id, this.#leaseMs)
          : [];
      claimed.push(...(await inTransaction(db, probe)));
    }
    return {
      claims: claimed.map((delivery) => ({ delivery, target, claimedAt, wasFlagged: endpoint.isFailing })),
      isPaced,
    };
  }

  /** Records a group of attempts in one commit. */
  async record(sent: Sent[]): Promise<{ wakeUp: WakeUp; isFlagged: boolean }> {
    this.tools.onSent(sent);
    const verdict = await inTransaction(this.tools.db, (tx) => this.#record(tx, sent));
    return verdict === "in_doubt" ? this.#probeWithAcceptedEvent() : verdict;
  }

  /** The allowance is kept in the endpoint's row, so both rates hold over all dispatchers. */
  async #claimPaced(
    tx: Transaction,
    room: number,
  ): Promise<{ deliveries: Delivery[]; mayHaveMore: boolean }> {
    const endpoint = await lockEndpoint(tx, this.id);
    if (!endpoint) return { deliveries: [], mayHaveMore: false };
    const { rateLimit } = endpoint;
    const isDraining = endpoint.backlogThrough !== null;
    const drainRate = this.tools.settings.WEBHOOK_DRAIN_RATE;
    const rate = isDraining ? Math.min(drainRate, rateLimit ?? drainRate) : rateLimit;
    if (rate === null) return { deliveries: [], mayHaveMore: true };
    const unspentMs = Math.min(endpoint.unspentMs, rateLimit === null ? Infinity : maxBurstMs(rate));
    const allowance = Math.min(room, Math.floor((unspentMs * rate) / 1000));
    if (allowance <= 0) return { deliveries: [], mayHaveMore: true };

    const claim = (part: "backlog" | "current", limit: number): Promise<Delivery[]> =>
      claimDue(tx, this.id, part, limit, this.#leaseMs);
    const current = rateLimit === null ? [] : await claim("current", allowance);
    const backlog =
      isDraining && current.length < allowance && (await claim("backlog", allowance - current.length));
    const deliveries = [...current, ...(backlog || [])];
    const isDrained = backlog && backlog.length === 0;
    await updateEndpoint(tx, this.id, {
      pacedThrough: inMs((deliveries.length * 1000) / rate - unspentMs),
      ...(isDrained && { backlogThrough: null }),
    });
    return { deliveries, mayHaveMore: deliveries.length === allowance || (isDraining && !isDrained) };
  }

  /** Requests that have hung for this long are a failure, whatever their timeout. */
  noteSilence(forMs: number): Promise<void> {
    return noteSilence(this.tools.db, this.id, forMs);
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
        backoffMs: isThrottled(attempt)
          ? jittered(throttleBackoffMs(delivery.throttles), BACKOFF_JITTER)
          : null,
      }));
    await deleteDelivered(
      tx,
      this.id,
      accepted.map(({ delivery }) => delivery),
    );

    const throttled = failures
      .filter(({ backoffMs }) => backoffMs !== null)
      .map(({ delivery, retryAfterMs }) => ({ throttles: delivery.throttles, retryAfterMs }));
    const { rateLimit, pauseMs } = nextPace(endpoint.rateLimit, accepted.length, throttled);
    if (rateLimit !== endpoint.rateLimit || pauseMs > 0) {
      const mustWait = pauseMs > 0 || endpoint.rateLimit === null;
      await updateEndpoint(tx, this.id, { rateLimit, ...(mustWait && { pacedThrough: inMs(pauseMs) }) });
    }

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
    // At a limited rate, no event of a long backlog may get through its retries in the time that they stand for.
    const isOverdue = endpoint.failingForMs > schedule.reduce((sum, waitMs) => sum + waitMs, 0);
    if (isOverdue && throttled.length > 0 && accepted.length === 0 && !endpoint.isFailing) return "in_doubt";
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
