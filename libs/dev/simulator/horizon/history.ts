import { toid } from "../../../domain/stellar/toid.ts";
import { append, firstWhere } from "../chain-index.ts";
import type { View } from "../faults.ts";
import type { ClosedTransaction, Ledger, Operation } from "../model.ts";
import { paymentsOf, sourceOf } from "../operations.ts";

export interface PlacedOperation {
  id: bigint;
  operation: Operation;
  transaction: ClosedTransaction;
}

/** Horizon's tables: the operations it lists as payments, in TOID order, and who took part. */
export class History {
  readonly payments: PlacedOperation[] = [];
  readonly paymentsByAccount = new Map<string, PlacedOperation[]>();
  /** Kept here so that a fork discards them with the history they show. */
  readonly renderedRecords = new Map<PlacedOperation, Buffer>();
  readonly #activeLedgers = new Map<string, number[]>();

  add({ sequence, transactions }: Ledger): void {
    for (const transaction of transactions) {
      append(this.#activeLedgers, transaction.source, sequence);
      for (const [index, operation] of transaction.operations.entries()) {
        const moved = operation.type === "invoke" && transaction.failed ? [] : paymentsOf(operation);
        const placed = { id: toid(sequence, transaction.order, index + 1), operation, transaction };
        if (moved.length > 0) this.payments.push(placed);
        for (const account of [sourceOf(operation), ...moved.flatMap(({ from, to }) => [from, to])]) {
          if (account === undefined) continue;
          append(this.#activeLedgers, account, sequence);
          if (moved.length > 0) append(this.paymentsByAccount, account, placed);
        }
      }
    }
  }

  knows(account: string, { elder, tip }: View): boolean {
    const ledgers = this.#activeLedgers.get(account) ?? [];
    return (ledgers[firstWhere(ledgers, (ledger) => ledger >= elder)] ?? Infinity) <= tip;
  }
}
