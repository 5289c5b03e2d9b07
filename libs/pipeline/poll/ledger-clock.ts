const USUAL_INTERVAL_MS = 5000;
const MIN_INTERVAL_MS = 200;
const MAX_INTERVAL_MS = 6500;
const REMEMBERED_INTERVALS = 12;
/** About how much closes vary. Smaller steps would find a ledger sooner, for more requests. */
const STEP_MS = 350;

/** Learns when ledgers appear, so that about two requests find each one within a few hundred milliseconds. */
export class LedgerClock {
  #intervals = [USUAL_INTERVAL_MS];
  #appearedAt: number | undefined;
  #missedAt: number | undefined;
  #firstTryHits = 0;
  #watchingSince: number | undefined;

  /** Takes the outcome of a poll sent at a time, and returns when to send the next. */
  next(at: number, newLedgers: number): number {
    this.#watchingSince ??= at;
    if (newLedgers > 0) return this.#hit(at, newLedgers);
    const dueAt =
      this.#appearedAt === undefined
        ? this.#watchingSince + USUAL_INTERVAL_MS
        : this.#appearedAt + this.#intervalMs;
    this.#missedAt = at;
    if (this.#appearedAt !== undefined && at < dueAt - STEP_MS) return dueAt;
    // The longer a ledger is overdue, the less likely it is to come in the next moment.
    return at + Math.min(2000, Math.max(STEP_MS, (at - dueAt) / 4));
  }

  get #intervalMs(): number {
    return this.#intervals.reduce((sum, interval) => sum + interval) / this.#intervals.length;
  }

  #hit(at: number, newLedgers: number): number {
    const wasBracketed = this.#missedAt !== undefined && at - this.#missedAt <= 3 * STEP_MS;
    this.#firstTryHits = wasBracketed ? 0 : this.#firstTryHits + 1;
    // A ledger found at the first try may have been there for long, so each such hit in a row moves further back.
    const earlinessMs = wasBracketed
      ? (at - (this.#missedAt ?? at)) / 2
      : STEP_MS * 0.7 * 2 ** Math.max(0, this.#firstTryHits - 2);
    const appearedAt = at - Math.min(earlinessMs, this.#intervalMs / 2);
    if (this.#appearedAt !== undefined) {
      const interval = Math.min(
        MAX_INTERVAL_MS,
        Math.max(MIN_INTERVAL_MS, (appearedAt - this.#appearedAt) / newLedgers),
      );
      this.#intervals = [...this.#intervals, interval].slice(-REMEMBERED_INTERVALS);
    }
    this.#appearedAt = appearedAt;
    this.#missedAt = undefined;
    return appearedAt + this.#intervalMs + STEP_MS / 3;
  }
}
