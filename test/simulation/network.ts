import { arrivalsIn } from "../../libs/dev/simulator/arrivals.ts";
import { Chain } from "../../libs/dev/simulator/chain.ts";

/** The chain, closing ledgers on virtual time, with the other histories that a run shows to Landfall. */
export class Network {
  chain;
  intervalMs;
  /** Gives the transactions of the next ledger. */
  traffic = () => [];
  /** Ledgers that providers have shown with more than one content. */
  contested = new Set();
  #time;
  #random;
  #submitted = [];
  #branches = new Set();

  constructor(time, random, { seed, intervalMs, pastLedgers }) {
    this.#time = time;
    this.#random = random;
    this.intervalMs = intervalMs;
    this.chain = new Chain({ seed, startedAt: new Date(time.now - pastLedgers * intervalMs) });
  }

  get isForked() {
    return this.#branches.size > 0;
  }

  /** Closes the ledgers of the past, and then one at each interval. */
  start() {
    const { chain } = this;
    const nextAt = () => chain.ledger(chain.latestLedger).closedAt.getTime() + this.intervalMs;
    const catchUp = () => {
      while (nextAt() <= this.#time.now) this.#close(new Date(nextAt()));
      this.#time.after(nextAt() - this.#time.now, catchUp);
    };
    catchUp();
  }

  /** Returns the ledger that will hold them. */
  submit(...transactions) {
    this.#submitted.push(...transactions);
    return this.chain.latestLedger + 1;
  }

  arrivals(ledger, wallet) {
    return this.chain.ledger(ledger).transactions.flatMap((each) => [...arrivalsIn(each, wallet)]);
  }

  /** Replaces the newest ledgers. Their transactions stay, move to a later ledger or vanish, and new ones appear. */
  reorganize(depth) {
    const { chain } = this;
    const replaced = chain.ledgers.slice(Math.max(1, chain.ledgers.length - depth));
    let moved = [];
    for (const [index, transactions] of chain.rewind(chain.latestLedger - replaced.length).entries()) {
      const kept = [...moved, ...this.#altered(transactions)];
      moved = kept.splice(0, this.#random.int(3));
      this.contested.add(chain.close(kept, replaced[index].closedAt).sequence);
    }
    this.submit(...moved);
  }

  /** A chain that parts from this one here, and keeps pace with it until it is abandoned. */
  branch() {
    const chain = this.chain.branch();
    this.#branches.add(chain);
    return { chain, abandon: () => this.#branches.delete(chain) };
  }

  #altered(transactions) {
    return [...this.traffic().slice(0, 2), ...transactions.filter(() => this.#random.chance(0.9))];
  }

  #close(closedAt) {
    const transactions = [...this.#submitted.splice(0), ...this.traffic()];
    const closed = this.chain.close(transactions, closedAt).transactions;
    for (const branch of this.#branches) {
      const unseen = closed.filter(({ hash }) => !branch.transaction(hash)).map(({ submitted }) => submitted);
      this.contested.add(branch.close(this.#altered(unseen), closedAt).sequence);
    }
  }
}
