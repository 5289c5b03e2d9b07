import { type Arrival, arrivalsIn } from "./arrivals.ts";
import type { ClosedTransaction, Ledger, Transaction } from "./model.ts";
import { BASE_FEE, sourceOf } from "./operations.ts";
import { Random } from "./random.ts";
import { feeBumpHash, innerHash } from "./xdr/envelope.ts";
import { type Hex, hashOfText, ZERO_HASH } from "./xdr/values.ts";

export type { Arrival } from "./arrivals.ts";
export type * from "./model.ts";

export const SIMULATED_PASSPHRASE = "Landfall Simulated Network";

/** A TOID has 20 bits for the transaction, and the highest value marks fee refunds. */
const MAX_TRANSACTIONS = 2 ** 20 - 2;
const MAX_OPERATIONS = 100;
/** Keeps a branch's hashes apart from those of the chain's own later forks. */
const BRANCH_FORKS = 1000;

export interface ChainOptions {
  seed: number;
  passphrase?: string;
  firstLedger?: number;
  /** When the first ledger closed. By default, now. */
  startedAt?: Date;
}

/** A ledger history in memory. It keeps no balances: whatever is submitted happens as written. */
export class Chain {
  readonly seed: number;
  readonly passphrase: string;
  readonly firstLedger: number;
  readonly random: Random;
  readonly #networkId: Hex;
  readonly #ledgers: Ledger[] = [];
  readonly #byHash = new Map<string, ClosedTransaction>();
  #sequenceNumbers = new WeakMap<Transaction, number>();
  #lastSequenceNumber: number;
  #fork = 0;

  constructor({ seed, passphrase = SIMULATED_PASSPHRASE, firstLedger = 1000, startedAt }: ChainOptions) {
    this.seed = seed;
    this.passphrase = passphrase;
    this.firstLedger = firstLedger;
    this.random = new Random(seed);
    this.#networkId = hashOfText(passphrase);
    this.#lastSequenceNumber = this.random.int(2 ** 52);
    this.close([], startedAt);
  }

  get ledgers(): readonly Ledger[] {
    return this.#ledgers;
  }

  get latestLedger(): number {
    return this.firstLedger + this.#ledgers.length - 1;
  }

  /** Counts rewinds and resets: whatever was derived under another value is stale. */
  get fork(): number {
    return this.#fork;
  }

  ledger(sequence: number): Ledger {
    const ledger = this.#ledgers[sequence - this.firstLedger];
    if (!ledger) throw new RangeError(`Ledger ${sequence} is not on the chain`);
    return ledger;
  }

  /** Finds a transaction by its inner or outer hash. */
  transaction(hash: string): ClosedTransaction | undefined {
    return this.#byHash.get(hash);
  }

  close(transactions: Transaction[] = [], closedAt: Date = new Date()): Ledger {
    if (transactions.length > MAX_TRANSACTIONS) throw new RangeError("Too many transactions for one ledger");
    const sequence = this.latestLedger + 1;
    const closed = transactions.map((each, index) => this.#apply(each, sequence, index + 1, closedAt));
    if (new Set(transactions).size < closed.length || closed.some(({ hash }) => this.#byHash.has(hash))) {
      throw new Error("A transaction can be on the chain only once");
    }
    for (const each of closed) this.#byHash.set(each.hash, each).set(each.outerHash, each);

    const previousHash = this.#ledgers.at(-1)?.hash ?? ZERO_HASH;
    // The close time stays out of the hash, so that a seed gives the same hashes on every run.
    const content = closed.map(({ outerHash, failed }) => outerHash + failed);
    const hash = hashOfText([this.#networkId, this.seed, this.#fork, sequence, previousHash, content].join());
    const ledger = { sequence, hash, previousHash, closedAt, transactions: closed };
    this.#ledgers.push(ledger);
    return ledger;
  }

  /** Drops the ledgers after `toLedger` and returns their transactions, ready to be closed again. */
  rewind(toLedger: number): Transaction[][] {
    const dropped = this.#ledgers.splice(this.ledger(toLedger).sequence - this.firstLedger + 1);
    for (const { hash, outerHash } of dropped.flatMap((ledger) => ledger.transactions)) {
      this.#byHash.delete(hash);
      this.#byHash.delete(outerHash);
    }
    this.#fork++;
    return dropped.map((ledger) => ledger.transactions.map(({ submitted }) => submitted));
  }

  /** A second chain with the same ledgers so far, whose later ones have other hashes: what a wrong provider serves. */
  branch(): Chain {
    const { seed, passphrase, firstLedger } = this;
    const other = new Chain({ seed, passphrase, firstLedger });
    other.#ledgers.length = 0;
    for (const ledger of this.#ledgers) other.#ledgers.push(ledger);
    for (const [hash, transaction] of this.#byHash) other.#byHash.set(hash, transaction);
    // Shared, so that a transaction has one hash on both.
    other.#sequenceNumbers = this.#sequenceNumbers;
    other.#lastSequenceNumber = this.#lastSequenceNumber + 2 ** 32;
    other.#fork = this.#fork + BRANCH_FORKS;
    return other;
  }

  /** Starts over as testnet does: the same passphrase and ledger numbers, with new hashes. */
  reset(): void {
    this.#ledgers.length = 0;
    this.#byHash.clear();
    this.#sequenceNumbers = new WeakMap();
    this.#fork++;
    this.close();
  }

  /** The deposits that the wallet truly received, in chain order. */
  arrivals(wallet: string): Arrival[] {
    return this.#ledgers.flatMap((ledger) =>
      ledger.transactions.flatMap((each) => [...arrivalsIn(each, wallet)]),
    );
  }

  #apply(submitted: Transaction, ledger: number, order: number, closedAt: Date): ClosedTransaction {
    const { operations, memo, failed = false } = submitted;
    if (!operations[0] || operations.length > MAX_OPERATIONS) {
      throw new RangeError(`A transaction has 1 to ${MAX_OPERATIONS} operations`);
    }
    // The sequence number is what tells equal transactions apart, so it stays with the object.
    const sequenceNumber = this.#sequenceNumbers.get(submitted) ?? ++this.#lastSequenceNumber;
    this.#sequenceNumbers.set(submitted, sequenceNumber);
    const source = submitted.source ?? sourceOf(operations[0]);
    const content = { source, sequenceNumber, operations, memo };
    const hash = innerHash(this.#networkId, content);
    // Each fork bids a different fee, which changes the outer hash alone.
    const bumpedFee = submitted.feeBump ? BASE_FEE * (operations.length + 1) + this.#fork : undefined;
    const outerHash = bumpedFee === undefined ? hash : feeBumpHash(this.#networkId, content, bumpedFee);
    return { hash, outerHash, ledger, closedAt, order, failed, bumpedFee, submitted, ...content };
  }
}
