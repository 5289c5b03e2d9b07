import { toid } from "../../../domain/stellar/toid.ts";
import { append } from "../chain-index.ts";
import { isoSeconds } from "../horizon/ledger-records.ts";
import type { ClosedTransaction, Ledger } from "../model.ts";
import { assetContract, base64, memoized } from "../xdr/values.ts";
import { type ContractOfAsset, type EmittedEvent, feeEvents, operationEvents } from "./emitted-events.ts";

// Fee events take the place of transactions that cannot exist.
const FEE_CHARGES = 0;
const FEE_REFUNDS = 2 ** 20 - 1;

/** Ids have a fixed width, so they sort as strings. */
export const eventId = (position: bigint, index: number): string =>
  `${String(position).padStart(19, "0")}-${String(index).padStart(10, "0")}`;

interface Place {
  transactionIndex: number;
  operationIndex: number;
  index: number;
}

export class LoggedEvent {
  readonly #emitted: EmittedEvent;
  readonly #transaction: ClosedTransaction;
  readonly #place: Place;
  #id: string | undefined;
  #topics: string[] | undefined;
  #json: string | undefined;

  constructor(emitted: EmittedEvent, transaction: ClosedTransaction, place: Place) {
    this.#emitted = emitted;
    this.#transaction = transaction;
    this.#place = place;
  }

  get id(): string {
    const { transactionIndex, operationIndex, index } = this.#place;
    this.#id ??= eventId(toid(this.#transaction.ledger, transactionIndex, operationIndex), index);
    return this.#id;
  }

  get ledger(): number {
    return this.#transaction.ledger;
  }

  get contract(): string {
    return this.#emitted.contract;
  }

  /** Horizon's TOID for the operation, which counts from 1. */
  get operationId(): bigint {
    return toid(this.#transaction.ledger, this.#place.transactionIndex, this.#place.operationIndex + 1);
  }

  /** Fees and classic operations have events only where the operator has turned them on. */
  get isClassic(): boolean {
    const { transactionIndex, operationIndex } = this.#place;
    const { order, operations } = this.#transaction;
    return transactionIndex !== order || operations[operationIndex]?.type !== "invoke";
  }

  get topics(): string[] {
    this.#topics ??= this.#emitted.topics().map(base64);
    return this.#topics;
  }

  get json(): string {
    this.#json ??= JSON.stringify({
      type: "contract",
      ledger: this.#transaction.ledger,
      ledgerClosedAt: isoSeconds(this.#transaction.closedAt),
      contractId: this.contract,
      id: this.id,
      operationIndex: this.#place.operationIndex,
      transactionIndex: this.#place.transactionIndex,
      txHash: this.#transaction.outerHash,
      inSuccessfulContractCall: !this.#transaction.failed,
      topic: this.topics,
      value: base64(this.#emitted.value()),
    });
    return this.#json;
  }
}

/** RPC's table of events, in id order. */
export class EventLog {
  readonly all: LoggedEvent[] = [];
  readonly byContract = new Map<string, LoggedEvent[]>();
  readonly contractOf: ContractOfAsset;

  constructor(passphrase: string) {
    this.contractOf = memoized((asset) => assetContract(passphrase, asset));
  }

  add({ transactions }: Ledger): void {
    const fees = transactions.map((transaction) => ({
      transaction,
      ...feeEvents(transaction, this.contractOf),
    }));
    for (const [index, { charge, transaction }] of fees.entries()) {
      this.#log(charge, transaction, { transactionIndex: FEE_CHARGES, operationIndex: 0, index });
    }
    for (const transaction of transactions) {
      if (transaction.failed) continue;
      for (const [operationIndex, operation] of transaction.operations.entries()) {
        for (const [index, event] of operationEvents(
          operation,
          transaction.memo,
          this.contractOf,
        ).entries()) {
          this.#log(event, transaction, { transactionIndex: transaction.order, operationIndex, index });
        }
      }
    }
    let index = 0;
    for (const { refund, transaction } of fees) {
      if (refund)
        this.#log(refund, transaction, { transactionIndex: FEE_REFUNDS, operationIndex: 0, index: index++ });
    }
  }

  #log(emitted: EmittedEvent, transaction: ClosedTransaction, place: Place): void {
    const event = new LoggedEvent(emitted, transaction, place);
    this.all.push(event);
    append(this.byContract, emitted.contract, event);
  }
}
