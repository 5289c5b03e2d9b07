import type { ClassicCoverage } from "./classic-coverage.ts";

/** Whether a provider emits classic events now. One that does not is refused for deposits, rather than read into a gap. */
export class ClassicProbe {
  emitsClassicEvents = false;
  #searchedThrough = 0;

  constructor(private readonly coverage: ClassicCoverage) {}

  async check({ oldest, latest }: { oldest: number; latest: number }, isThorough: boolean): Promise<void> {
    if (!isThorough && (this.emitsClassicEvents || latest === this.#searchedThrough)) return;
    const unsearched = Math.max(oldest, this.#searchedThrough + 1);
    if (await this.#hasFee(latest, latest)) this.emitsClassicEvents = true;
    else if ((await this.coverage.busyLedgers(latest, 1)).length > 0) this.emitsClassicEvents = false;
    // An idle ledger says nothing either way, so the past decides.
    else if (!this.emitsClassicEvents && unsearched < latest)
      this.emitsClassicEvents = await this.#hasFee(unsearched, latest);
    this.#searchedThrough = latest;
  }

  async #hasFee(from: number, to: number): Promise<boolean> {
    const { hasFee, scanned } = await this.coverage.fees(from, to, 1);
    return hasFee || (scanned >= from && scanned < to && this.#hasFee(scanned + 1, to));
  }
}
