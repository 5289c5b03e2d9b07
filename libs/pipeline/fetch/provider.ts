import { describeError } from "../../platform/log/errors.ts";
import type { Logger } from "../../platform/log/logger.ts";
import { backoffMs } from "../../platform/loop/loop.ts";
import type { Urgency } from "./client/budget.ts";
import { ProviderError } from "./client/provider-client.ts";
import type { Head, LedgerHeader, Page, Query, Source } from "./client/source.ts";

const MAX_BACKOFF_MS = 8000;
const PAGE_FAULT_SHOWN_MS = 12_000;
const CHECK_NETWORK_EVERY_MS = 60_000;

/** A source with what was last learnt about it. */
export class Provider {
  /** Unset while it is at fault: it must show its network again before it is read. */
  head: Head | undefined;
  /** Kept through a fault, since it will hold the same history when it is back. */
  lastHead: Head | undefined;
  fault: string | undefined;
  errors = 0;
  /** Others are ahead of it. */
  isTrailing = false;
  askedAt = 0;
  advancedAt = 0;
  /** Apart, so that a page of history that fails does not keep the tip waiting. */
  readonly #backoffs = { tip: { failures: 0, until: 0 }, history: { failures: 0, until: 0 } };
  #pageFault: { message: string; at: number } | undefined;
  #networkCheckedAt = 0;
  #asking: { head: Promise<Head>; isThorough: boolean } | undefined;
  #probed: LedgerHeader | undefined;

  constructor(
    readonly source: Source,
    private readonly log: Logger,
    private readonly onHead: () => void,
  ) {}

  get name(): string {
    return this.source.client.name;
  }

  /** At fault, and not for the first time. */
  get isUnreliable(): boolean {
    return this.fault !== undefined && this.#backoffs.tip.failures > 1;
  }

  /** Why its last page failed, if that was just now. Its head may be fine all the while. */
  get pageFault(): string | undefined {
    return this.#pageFault && this.#now - this.#pageFault.at < PAGE_FAULT_SHOWN_MS
      ? this.#pageFault.message
      : undefined;
  }

  isBackingOff(urgency: Urgency = "tip"): boolean {
    return this.#now < this.#backoffs[urgency === "tip" ? "tip" : "history"].until;
  }

  /** Callers that ask together share one request, unless it checks less than is wanted. */
  refreshHead(
    isThorough = !this.head || this.#now - this.#networkCheckedAt > CHECK_NETWORK_EVERY_MS,
  ): Promise<Head> {
    if (this.#asking && isThorough && !this.#asking.isThorough)
      return this.#asking.head.then(() => this.refreshHead(true));
    const ask = async (): Promise<Head> => {
      const head = await this.call((source) => source.head(isThorough));
      this.askedAt = this.#now;
      if (isThorough) this.#networkCheckedAt = this.#now;
      this.fault = undefined;
      void this.source.client.retrySlowRequest();
      return this.#learn(head);
    };
    this.#asking ??= { isThorough, head: ask().finally(() => (this.#asking = undefined)) };
    return this.#asking.head;
  }

  /** Asks for the ledger after the head, which tells of it and gives its hash in one request. */
  async probe(): Promise<LedgerHeader | undefined> {
    const next = this.head && (await this.ledger(this.head.latest + 1));
    if (!next || !this.head) return undefined;
    this.#probed = next;
    const latest = Math.max(this.head.latest, next.sequence);
    this.#learn({ ...this.head, latest, latestClosedAt: next.closedAt, behindBy: 0 });
    return next;
  }

  async ledger(sequence: number): Promise<LedgerHeader | undefined> {
    const probed = this.#probed;
    this.#probed = undefined;
    return probed?.sequence === sequence ? probed : this.call((source) => source.ledger(sequence));
  }

  async read(query: Query): Promise<Page> {
    try {
      const page = await this.call((source) => source.read(query), query.urgency);
      this.#pageFault = undefined;
      return page;
    } catch (error) {
      if (error instanceof ProviderError && error.kind !== "rate_limited")
        this.#pageFault = { message: error.message, at: this.#now };
      throw error;
    }
  }

  /** A provider that fails is left alone, for longer each time. Waiting for its budget is no failure. */
  async call<Result>(
    request: (source: Source) => Promise<Result>,
    urgency: Urgency = "tip",
  ): Promise<Result> {
    const { client } = this.source;
    const backoff = this.#backoffs[urgency === "tip" ? "tip" : "history"];
    try {
      const result = await request(this.source);
      backoff.failures = Math.max(0, backoff.failures - 0.5);
      return result;
    } catch (error) {
      if (!(error instanceof ProviderError) || client.isClosed || error.kind === "rate_limited") throw error;
      this.errors++;
      if (urgency === "tip") [this.head, this.fault] = [undefined, describeError(error)];
      if (this.#now >= backoff.until) {
        backoff.failures = Math.min(backoff.failures + 1, 8);
        backoff.until = this.#now + backoffMs(backoff.failures, MAX_BACKOFF_MS, client.clock);
        this.log.warn({ provider: this.name }, describeError(error));
      }
      throw error;
    }
  }

  get #now(): number {
    return this.source.client.clock.now();
  }

  #learn(head: Head): Head {
    if (!this.lastHead) this.advancedAt = Math.min(this.#now, head.latestClosedAt.getTime());
    else if (head.latest !== this.lastHead.latest) this.advancedAt = this.#now;
    this.head = head;
    this.lastHead = head;
    this.onHead();
    return head;
  }
}

/** Lets a provider's fault pass as "no answer". It has been noted and logged where it happened. */
export function ignoreProviderError(error: unknown): undefined {
  if (error instanceof ProviderError) return undefined;
  throw error;
}
