import { isCreditable } from "../../domain/deposits/deposit.ts";
import { announceStatus } from "../../domain/deposits/events.ts";
import { inTransaction } from "../../store/db/database.ts";
import { lockPendingDeposits, markConfirmed } from "../../store/deposits/unsettled-deposits.ts";
import { emit, unwritten } from "../../store/outbox/outbox.ts";
import type { PipelineContext } from "../context.ts";

const STEP = 500;

/** Confirms the pending deposits up to a ledger whose hash has just been checked. */
export async function confirmThrough({ db, queues }: PipelineContext, ledger: number): Promise<void> {
  for (let count = STEP; count === STEP; ) {
    const wakeUp = await inTransaction(db, async (tx) => {
      const deposits = await lockPendingDeposits(tx, ledger, STEP);
      for (const deposit of deposits) deposit.status = "confirmed";
      count = deposits.length;
      await markConfirmed(
        tx,
        deposits.map(({ id }) => id),
        deposits.filter(isCreditable).map(({ id }) => id),
      );
      return emit(
        tx,
        await unwritten(
          tx,
          deposits.flatMap((deposit) => announceStatus(deposit, deposit.streamId, deposit.credited)),
        ),
      );
    });
    queues.wakeDispatchers(wakeUp);
  }
}
