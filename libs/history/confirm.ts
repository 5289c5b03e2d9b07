import { isCreditable } from "../deposits/deposit.ts";
import { announceStatus } from "../deposits/events.ts";
import type { Context } from "../runtime/context.ts";
import { inTransaction } from "../store/database.ts";
import { emit, unwritten } from "../store/outbox.ts";
import { lockPendingDeposits, markConfirmed } from "../store/unsettled-deposits.ts";

const STEP = 500;

/** Confirms the pending deposits up to a ledger whose hash has just been checked. */
export async function confirmThrough({ db, queues }: Context, ledger: number): Promise<void> {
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
