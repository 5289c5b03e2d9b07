import { toid } from "../../domain/stellar/toid.ts";
import type { ClosedTransaction, Memo } from "./model.ts";
import { paymentsOf } from "./operations.ts";

export interface Arrival {
  /** The inner hash. */
  txHash: string;
  /** Horizon's TOID. */
  operationId: bigint;
  operationIndex: number;
  rank: number;
  ledger: number;
  /** Null for a mint in a contract call. */
  from: string | null;
  asset: string;
  amount: bigint;
  muxedId: bigint | null;
  memo: Memo | undefined;
}

export function* arrivalsIn(transaction: ClosedTransaction, wallet: string): Generator<Arrival> {
  if (transaction.failed) return;
  const { hash, ledger, order, memo } = transaction;
  for (const [operationIndex, operation] of transaction.operations.entries()) {
    const nextRank = new Map<string, number>();
    for (const { type, from, to, asset, amount, muxedId } of paymentsOf(operation)) {
      if (to !== wallet || type === "burn" || type === "clawback") continue;
      // Zero and self transfers take a rank although they are not deposits.
      const rank = nextRank.get(asset) ?? 0;
      nextRank.set(asset, rank + 1);
      const sender = type === "mint" ? null : (from ?? null);
      const namesAnId = muxedId !== undefined || memo?.type === "id";
      if (amount === 0n || (sender === wallet && !namesAnId)) continue;
      yield {
        txHash: hash,
        operationId: toid(ledger, order, operationIndex + 1),
        operationIndex,
        rank,
        ledger,
        from: sender,
        asset,
        amount,
        muxedId: muxedId ?? null,
        memo,
      };
    }
  }
}
