import { transition } from "../../domain/deposits/transition.ts";
import { trustedThrough } from "../../domain/trust/trust.ts";
import { randomTag } from "../../platform/loop/clock.ts";
import { type Closable, every, Loop } from "../../platform/loop/loop.ts";
import type { PipelineContext } from "../context.ts";
import { checkHistory } from "./check-history.ts";
import { Doubts } from "./doubts.ts";
import { recheckNextStream } from "./trailing-check.ts";

const TICK_MS = 1000;
const CHECK_INTERVAL_MS = { trusted: 10_000, disputed: 3000, halted: 3000 };
/** A poller records the tip more often than this. */
const STALE_TIP_MS = 8000;
const PRUNE_INTERVAL_MS = 600_000;
const MAX_TURN_MS = 600_000;
const CONFIRMED_AT_ONCE = 500;

/** Confirms the pending deposits up to a ledger whose hash has just been checked. */
async function confirmThrough({ store, queues, clock }: PipelineContext, ledger: number): Promise<void> {
  for (let count = CONFIRMED_AT_ONCE; count === CONFIRMED_AT_ONCE; ) {
    const wakeUp = await store.transaction(async (tx) => {
      const { trust } = await tx.lockInstallation();
      const pending = await tx.lockPendingDeposits(
        Math.min(ledger, trustedThrough(trust)),
        CONFIRMED_AT_ONCE,
      );
      const confirmed = pending.map((deposit) => transition(deposit, { type: "confirm" }, randomTag(clock)));
      count = pending.length;
      await tx.saveDeposits(confirmed.map(({ deposit }) => deposit));
      return tx.emit(await tx.unwritten(confirmed.flatMap(({ events }) => events)));
    });
    queues.wakeDispatchers(wakeUp);
  }
}

/** Checks that what was recorded is still the chain's history, and that nothing was left out of it. */
export class Verifier implements Closable {
  readonly #doubts: Doubts;
  readonly #loops: Loop[];
  #checked = { at: 0, state: "" };
  #turnEndedAt: number;

  constructor(private readonly context: PipelineContext) {
    const { store, log, clock } = context;
    const takeTurn = async (): Promise<number> => {
      const waitMs = await recheckNextStream(context);
      this.#turnEndedAt = clock.now();
      return waitMs;
    };
    this.#doubts = new Doubts(context);
    this.#turnEndedAt = clock.now();
    this.#loops = [
      every(TICK_MS, "checking history", log, () => this.#tick(), clock),
      new Loop("reading the recent past again", log, takeTurn, clock),
      every(PRUNE_INTERVAL_MS, "pruning ledger hashes", log, () => store.pruneCheckpoints(), clock),
    ];
  }

  async close(): Promise<void> {
    await Promise.all([...this.#loops.map((loop) => loop.close()), this.context.pool.close()]);
  }

  async #tick(): Promise<void> {
    const { store, pool, settings, clock, findings } = this.context;
    const message =
      "has not finished a turn in ten minutes, so a payment that a provider left out may be unrecorded. See the verifier's log, and the providers' rate limits.";
    const isLate = clock.now() - this.#turnEndedAt > MAX_TURN_MS;
    findings.report(
      "trailing check",
      isLate
        ? [{ kind: "trailing_check_late", degrades: false, subject: "The trailing check", message }]
        : [],
    );

    const { trust, tipSeenAt, hashedLedger, hashedAtMs, hasUnsettledDeposits } =
      await store.readHistoryState();
    const { state } = trust;
    const confirmable = Math.min(hashedLedger - settings.CONFIRMATION_DEPTH, trustedThrough(trust));
    if (!hasUnsettledDeposits) this.#doubts.forget();
    const hasWork =
      state !== "halted" &&
      hasUnsettledDeposits &&
      ((await store.hasPendingThrough(confirmable)) ||
        (state === "trusted" && (await this.#doubts.areDue())));
    // Each hash that a poller adds is linked to the one before, which is a check of its provider already.
    const checkedAt = Math.max(
      this.#checked.at,
      pool.providers.length === 1 && state === "trusted" ? hashedAtMs : 0,
    );
    const isNewDispute = state === "disputed" && this.#checked.state !== state;
    if (!hasWork && !isNewDispute && clock.now() - checkedAt < CHECK_INTERVAL_MS[state]) return;

    this.#checked = { at: clock.now(), state };
    const verified = await checkHistory(this.context);
    if (verified && hasWork) {
      const depth = state === "trusted" ? settings.CONFIRMATION_DEPTH : 0;
      await confirmThrough(this.context, Math.min(confirmable, verified.through - depth));
      await this.#doubts.decide(verified);
    }
    // Without this, lag would stop growing when the pollers stop.
    const isTipStale = clock.now() - (tipSeenAt?.getTime() ?? 0) > STALE_TIP_MS;
    if (isTipStale && (await pool.freshHeads().catch(() => undefined)) && pool.tip)
      await store.recordTip(pool.tip);
  }
}
