import { describeError } from "../../platform/log/errors.ts";
import type { Logger } from "../../platform/log/logger.ts";
import { backoffMs } from "../../platform/loop/loop.ts";
import { ProviderError } from "./client/provider.ts";
import type { Head, LedgerHeader, Source } from "./client/source.ts";

const MAX_BACKOFF_MS = 8000;
const VERIFY_EVERY_MS = 60_000;

/** A source with what was last learnt about it. */
export class TrackedSource {
  /** Unset while it is at fault: it must show its network again before it is read. */
  head: Head | undefined;
  /** Kept through a fault, since it will hold the same history when it is back. */
  lastOldest: number | undefined;
  fault: string | undefined;
  errors = 0;
  /** Others are ahead of it. */
  isTrailing = false;
  askedAt = 0;
  advancedAt = 0;
  #failures = 0;
  #restUntil = 0;
  #verifiedAt = 0;
  #asking: Promise<Head> | undefined;
  #isAskingThoroughly = false;
  #probed: LedgerHeader | undefined;

  constructor(
    readonly source: Source,
    private readonly log: Logger,
    private readonly onHead: () => void,
  ) {}

  get name(): string {
    return this.source.provider.name;
  }

  /** At fault, and not for the first time. */
  get isUnreliable(): boolean {
    return this.fault !== undefined && this.#failures > 1;
  }

  get isResting(): boolean {
    return (
      this.fault !== undefined && Date.now() < Math.max(this.#restUntil, this.source.provider.limitedUntil)
    );
  }

  /** Callers that ask together share one request, unless it checks less than is wanted. */
  refreshHead(isThorough = !this.head || Date.now() - this.#verifiedAt > VERIFY_EVERY_MS): Promise<Head> {
    if (this.#asking && isThorough && !this.#isAskingThoroughly)
      return this.#asking.then(() => this.refreshHead(true));
    if (!this.#asking) this.#isAskingThoroughly = isThorough;
    this.#asking ??= this.call((source) => source.head(isThorough))
      .then((head) => {
        this.askedAt = Date.now();
        if (isThorough) this.#verifiedAt = Date.now();
        this.fault = undefined;
        return this.#learn(head);
      })
      .finally(() => {
        this.#asking = undefined;
      });
    return this.#asking;
  }

  /** Asks for the ledger after the head, which tells of it and gives its hash in one request. */
  async probe(): Promise<LedgerHeader | undefined> {
    const next = this.head && (await this.ledger(this.head.latest + 1));
    if (!next || !this.head) return undefined;
    this.#probed = next;
    this.#learn({
      ...this.head,
      latest: Math.max(this.head.latest, next.sequence),
      latestClosedAt: next.closedAt,
      behindBy: 0,
    });
    return next;
  }

  async ledger(sequence: number): Promise<LedgerHeader | undefined> {
    const probed = this.#probed;
    this.#probed = undefined;
    return probed?.sequence === sequence ? probed : this.call((source) => source.ledger(sequence));
  }

  /** A source that fails rests, for longer each time. */
  async call<Result>(request: (source: Source) => Promise<Result>): Promise<Result> {
    try {
      const result = await request(this.source);
      this.#failures = Math.max(0, this.#failures - 0.5);
      return result;
    } catch (error) {
      if (!(error instanceof ProviderError) || this.source.provider.isClosed) throw error;
      this.head = undefined;
      this.fault = describeError(error);
      this.errors++;
      if (Date.now() >= this.#restUntil) {
        this.#failures = Math.min(this.#failures + 1, 8);
        this.#restUntil = Date.now() + backoffMs(this.#failures, MAX_BACKOFF_MS);
        this.log.warn({ provider: this.name }, this.fault);
      }
      throw error;
    }
  }

  #learn(head: Head): Head {
    if (head.latest !== this.head?.latest) this.advancedAt = Date.now();
    this.head = head;
    this.lastOldest = head.oldest;
    this.onHead();
    return head;
  }
}

/** Lets a provider's fault pass as "no answer". It has been noted and logged where it happened. */
export function ignoreProviderError(error: unknown): undefined {
  if (error instanceof ProviderError) return undefined;
  throw error;
}
