import type { StreamKind } from "../../domain/ranges/kind.ts";
import type { Logger } from "../../platform/log/logger.ts";
import { Loop } from "../../platform/loop/loop.ts";
import type { Reader } from "../fetch/read-span.ts";
import { NO_PROVIDER_WAIT_MS } from "../fetch/read-span.ts";
import { ignoreProviderError, type TrackedSource } from "../fetch/tracked-source.ts";
import { LedgerClock } from "./ledger-clock.ts";

/** A ledger that closed this long ago is unlikely to be the newest. */
const OLD_LEDGER_MS = 12_000;

/** Finds each new ledger on the provider that one kind of stream is read from, and has its hash taken. */
export class TipWatcher {
  readonly #loop: Loop;
  readonly #clock = new LedgerClock();
  #tip = 0;
  #wantsHead = true;

  constructor(
    private readonly reader: Reader,
    private readonly kind: StreamKind,
    private readonly fixedIntervalMs: number | undefined,
    log: Logger,
    private readonly onLedger: () => void,
  ) {
    this.#loop = new Loop("watching the tip", log, () => this.#step());
  }

  /** For when there is reason to think that the tip is further on than was last seen. */
  lookNow(): void {
    this.#wantsHead = true;
    this.#loop.wake();
  }

  /** For when a provider's head may have been learnt elsewhere. */
  notice(latest: number): void {
    if (latest > this.#tip + 1) this.lookNow();
  }

  close(): Promise<void> {
    return this.#loop.close();
  }

  async #step(): Promise<number> {
    const { pool } = this.reader;
    // One that shows no classic events yet is watched all the same, since its next ledger may have some.
    const lead = (await pool.candidates(this.kind))[0] ?? pool.serving(this.kind).find(({ head }) => head);
    const askedAt = Date.now();
    const tip = lead && (await this.#look(lead).catch(ignoreProviderError));
    if (tip === undefined) return this.fixedIntervalMs ?? NO_PROVIDER_WAIT_MS;
    const newLedgers = this.#tip === 0 ? 0 : tip - this.#tip;
    if (tip > 0 && tip !== this.#tip) {
      this.#tip = tip;
      this.onLedger();
    }
    return this.fixedIntervalMs ?? this.#clock.next(askedAt, newLedgers) - Date.now();
  }

  async #look(lead: TrackedSource): Promise<number> {
    const canProbe = lead.source.probesByLedger && this.fixedIntervalMs === undefined && !this.#wantsHead;
    this.#wantsHead = false;
    const isKnownAhead = (lead.head?.latest ?? 0) > this.#tip && this.#tip > 0;
    if (!canProbe) await lead.refreshHead();
    else if (
      !isKnownAhead &&
      Date.now() - ((await lead.probe())?.closedAt.getTime() ?? Date.now()) > OLD_LEDGER_MS
    )
      await lead.refreshHead();
    return this.reader.ceiling(lead);
  }
}
