import type { Closable } from "../../platform/loop/loop.ts";
import { every, Loop } from "../../platform/loop/loop.ts";
import { readHistoryState } from "../../store/deposits/history-state.ts";
import { hasPendingThrough } from "../../store/deposits/unsettled-deposits.ts";
import { pruneCheckpoints } from "../../store/history/checkpoints.ts";
import { recordTip } from "../../store/history/installation.ts";
import type { PipelineContext } from "../context.ts";
import { checkHistory } from "./check-history.ts";
import { confirmThrough } from "./confirm.ts";
import { Doubts } from "./doubts.ts";
import { recheckNextStream } from "./trailing-check.ts";

const TICK_MS = 1000;
const CHECK_INTERVAL_MS = 10_000;
const TROUBLED_CHECK_INTERVAL_MS = 3000;
/** A poller records the tip more often than this. */
const STALE_TIP_MS = 8000;
const PRUNE_INTERVAL_MS = 600_000;

/** Checks that what was recorded is still the chain's history, and that nothing was left out of it. */
export class Verifier implements Closable {
  readonly #doubts: Doubts;
  readonly #loops: Loop[];
  #checkedAt = 0;

  constructor(private readonly context: PipelineContext) {
    const { db, log } = context;
    this.#doubts = new Doubts(context);
    this.#loops = [
      every(TICK_MS, "checking history", log, () => this.#tick()),
      new Loop("reading the recent past again", log, () => recheckNextStream(context)),
      every(PRUNE_INTERVAL_MS, "pruning ledger hashes", log, () => pruneCheckpoints(db)),
    ];
  }

  async close(): Promise<void> {
    await Promise.all([...this.#loops.map((loop) => loop.close()), this.context.pool.close()]);
  }

  async #tick(): Promise<void> {
    const { db, pool, settings } = this.context;
    const { dispute, haltReason, isCheckWanted, tipSeenAt, hashedLedger, hashedAtMs, hasUnsettledDeposits } =
      await readHistoryState(db);
    const isTroubled = dispute !== null || haltReason !== null;
    const confirmable = Math.min(
      hashedLedger - settings.CONFIRMATION_DEPTH,
      dispute?.after ?? Number.POSITIVE_INFINITY,
    );
    if (!hasUnsettledDeposits) this.#doubts.forget();
    const hasWork =
      !haltReason &&
      hasUnsettledDeposits &&
      ((await hasPendingThrough(db, confirmable)) || (!dispute && (await this.#doubts.areDue())));
    // Each hash that a poller adds is linked to the one before, which is a check of its provider already.
    const checkedAt = Math.max(this.#checkedAt, pool.members.length === 1 && !isTroubled ? hashedAtMs : 0);
    const isDue = Date.now() - checkedAt >= (isTroubled ? TROUBLED_CHECK_INTERVAL_MS : CHECK_INTERVAL_MS);
    if (!hasWork && !isDue && !isCheckWanted) return;

    this.#checkedAt = Date.now();
    const upheld = await checkHistory(this.context);
    if (upheld && hasWork) {
      await confirmThrough(
        this.context,
        Math.min(confirmable, upheld.through - (dispute ? 0 : settings.CONFIRMATION_DEPTH)),
      );
      await this.#doubts.settle(upheld);
    }
    // Without this, lag would stop growing when the pollers stop.
    if (
      Date.now() - (tipSeenAt?.getTime() ?? 0) > STALE_TIP_MS &&
      (await pool.freshHeads().catch(() => undefined)) &&
      pool.tip
    )
      await recordTip(db, pool.tip);
  }
}
