/** Faults that only a restart fixes. A server that is away is not one. */
export class Liveness {
  /** Longer than any connection takes to be replaced. */
  timeoutMs = 60_000;
  #since = new Map<string, number>();

  /** Takes all the faults that there are now. One that is left out starts afresh when it returns. */
  observe(faults: string[]): void {
    this.#since = new Map(faults.map((fault) => [fault, this.#since.get(fault) ?? performance.now()]));
  }

  /** Why the process must be restarted, if it must. */
  get fault(): string | undefined {
    return [...this.#since].find(([, since]) => performance.now() - since >= this.timeoutMs)?.[0];
  }
}
