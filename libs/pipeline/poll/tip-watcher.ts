import type { StreamKind } from "../../domain/ranges/kind.ts";
import { every, Loop } from "../../platform/loop/loop.ts";
import type { PipelineContext } from "../context.ts";
import { ignoreProviderError, type Provider } from "../fetch/provider.ts";
import type { Reader } from "../fetch/read-span.ts";
import { STILL_MS } from "../fetch/source-pool.ts";
import { LedgerClock } from "./ledger-clock.ts";

/** A ledger that closed this long ago is unlikely to be the newest. */
const OLD_LEDGER_MS = 12_000;
const RETRY_MS = 250;
/** When requests are scarce, a later poll is less likely to miss. */
const FRUGAL_DELAY_MS = 900;
const MAX_BUDGET_WAIT_MS = 15_000;
const HEAD_INTERVAL_MS = { alert: 3000, usual: 10_000, probed: 30_000 };
const RECORD_TIP_MS = 5000;

interface Watch {
  loop: Loop;
  ledgers: LedgerClock;
  tip: number;
  polledAt: number;
  wantsHead: boolean;
}

/** Finds each new ledger and has its hash taken. It keeps every provider's head known, so that a takeover needs no wait. */
export class TipWatcher {
  readonly #watches = new Map<StreamKind, Watch>();
  readonly #heads: Loop;
  #recorded = { tip: 0, at: 0 };

  constructor(
    private readonly context: PipelineContext,
    private readonly reader: Reader,
    private readonly onTip: (kind: StreamKind, ledger: number) => void,
  ) {
    this.#heads = every(1000, "watching the providers", context.log, () => this.#watchHeads(), context.clock);
  }

  watch(kind: StreamKind, isWanted: boolean): void {
    const { log, clock } = this.context;
    const running = this.#watches.get(kind);
    if (running && !isWanted && this.#watches.delete(kind)) void running.loop.close();
    if (running || !isWanted) return;
    const loop: Loop = new Loop("watching the tip", log, () => this.#poll(kind, watch), clock);
    const watch = { loop, ledgers: new LedgerClock(), tip: 0, polledAt: 0, wantsHead: true };
    this.#watches.set(kind, watch);
  }

  /** For when there is reason to think that the tip is further on than was last seen. */
  lookNow(kind: StreamKind): void {
    const watch = this.#watches.get(kind);
    if (watch) Object.assign(watch, { wantsHead: true }).loop.wake();
  }

  async close(): Promise<void> {
    await Promise.all(
      [this.#heads, ...[...this.#watches.values()].map(({ loop }) => loop)].map((loop) => loop.close()),
    );
  }

  async #poll(kind: StreamKind, watch: Watch): Promise<number> {
    const { pool, clock, settings } = this.context;
    const candidates = await pool.candidates(kind);
    // A budget that is spent a request at a time makes each ledger late, and a late one costs more requests.
    const waitMs = Math.min(...candidates.map(({ source }) => source.client.budget.roundWaitMs));
    if (candidates[0] && waitMs > 0 && clock.now() - watch.polledAt < MAX_BUDGET_WAIT_MS)
      return Math.min(waitMs, MAX_BUDGET_WAIT_MS);
    const askedAt = clock.now();
    watch.polledAt = askedAt;
    // Failing those, any other: its next ledger may have classic events, or its hash may link one that is refused.
    for (const lead of candidates[0] ? candidates : await pool.candidates()) {
      const tip = await this.#look(lead, watch).catch(ignoreProviderError);
      if (!tip) continue;
      const newLedgers = watch.tip && tip - watch.tip;
      if (tip !== watch.tip) this.onTip(kind, tip);
      watch.tip = tip;
      const delayMs = lead.source.client.budget.isTight ? FRUGAL_DELAY_MS : 0;
      return settings.POLL_INTERVAL_MS ?? watch.ledgers.next(askedAt, newLedgers) + delayMs - clock.now();
    }
    return settings.POLL_INTERVAL_MS ?? (candidates[0] ? HEAD_INTERVAL_MS.alert / 2 : RETRY_MS);
  }

  async #look(lead: Provider, watch: Watch): Promise<number> {
    const { settings, clock } = this.context;
    const canProbe =
      lead.source.probesByLedger &&
      settings.POLL_INTERVAL_MS === undefined &&
      !watch.wantsHead &&
      watch.tip > 0;
    watch.wantsHead = false;
    const probed = canProbe && (lead.head?.latest ?? 0) <= watch.tip ? await lead.probe() : undefined;
    if (!canProbe || (probed && clock.now() - probed.closedAt.getTime() > OLD_LEDGER_MS))
      await lead.refreshHead();
    return this.reader.ceiling(lead);
  }

  async #watchHeads(): Promise<void> {
    const { pool, store, clock, findings } = this.context;
    const now = clock.now();
    const isStill = ({ advancedAt }: Provider): boolean => now - advancedAt > STILL_MS;
    const areAllStill = pool.providers.length > 1 && pool.providers.every(isStill);
    for (const provider of pool.providers) {
      const pace = areAllStill || provider.isTrailing ? "alert" : isStill(provider) ? "usual" : "probed";
      const isDue = provider.head
        ? now - provider.askedAt >= HEAD_INTERVAL_MS[pace]
        : !provider.isBackingOff();
      // Not awaited, since it may hang.
      if (isDue) void provider.refreshHead().catch(ignoreProviderError);
    }
    const justAsked = pool.providers.filter((each) => now - each.askedAt <= 1000 && !pool.isUnlinked(each));
    for (const [kind, { tip }] of this.#watches)
      if (justAsked.some(({ source, head }) => source.serves(kind) && (head?.latest ?? 0) > tip + 1))
        this.lookNow(kind);

    const problems = pool.providers.flatMap((provider) => {
      const message = pool.problemOf(provider, [...this.#watches.keys()])?.replace(`${provider.name} `, "");
      return message ? { kind: "provider", degrades: false, subject: provider.name, message } : [];
    });
    findings.report("providers", problems);
    const { tip } = pool;
    if (!tip || (tip === this.#recorded.tip && now - this.#recorded.at < RECORD_TIP_MS)) return;
    this.#recorded = { tip, at: now };
    await store.recordTip(tip);
  }
}
