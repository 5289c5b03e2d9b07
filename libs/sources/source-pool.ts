import { needed, type Settings } from "../config/settings.ts";
import { Refusal } from "../input/refusal.ts";
import type { Logger } from "../runtime/logger.ts";
import { backoffMs } from "../runtime/loop.ts";
import { describeError } from "../runtime/redact.ts";
import { Horizon } from "./horizon.ts";
import { Provider } from "./provider.ts";
import { Rpc } from "./rpc.ts";
import type { Head, Source, StreamKind } from "./source.ts";

const MAX_REST_MS = 8000;
const VERIFY_EVERY_MS = 60_000;

/** A source with what was last learnt about it. */
export class TrackedSource {
  head: Head | undefined;
  fault: string | undefined;
  #failures = 0;
  #restUntil = 0;
  #verifiedAt = 0;
  #asking: Promise<Head> | undefined;

  constructor(
    readonly source: Source,
    private readonly log: Logger,
  ) {}

  get name(): string {
    return this.source.provider.name;
  }

  get readyAt(): number {
    return Math.max(this.#restUntil, this.source.provider.limitedUntil);
  }

  /** Callers that ask together share one request. */
  refreshHead(): Promise<Head> {
    this.#asking ??= this.#askHead().finally(() => {
      this.#asking = undefined;
    });
    return this.#asking;
  }

  async #askHead(): Promise<Head> {
    const isThorough = !this.head || Date.now() - this.#verifiedAt > VERIFY_EVERY_MS;
    this.head = await this.call((source) => source.head(isThorough));
    if (isThorough) this.#verifiedAt = Date.now();
    return this.head;
  }

  /** A source that fails rests for a growing time, and must show its network again before it is read. */
  async call<Result>(request: (source: Source) => Promise<Result>): Promise<Result> {
    try {
      const result = await request(this.source);
      this.fault = undefined;
      this.#failures = Math.max(0, this.#failures - 1);
      return result;
    } catch (error) {
      this.head = undefined;
      this.fault = describeError(error);
      if (Date.now() >= this.#restUntil && !this.source.provider.isClosed) {
        this.#restUntil = Date.now() + backoffMs(++this.#failures, MAX_REST_MS);
        this.log.warn({ provider: this.name }, this.fault);
      }
      throw error;
    }
  }
}

/** The configured providers, in order of preference. */
export class SourcePool {
  readonly members: TrackedSource[];

  constructor(settings: Settings, log: Logger) {
    const passphrase = needed(settings, "STELLAR_NETWORK");
    const tracked = (urls: string[], label: string, Kind: typeof Horizon | typeof Rpc): TrackedSource[] => {
      const hosts = urls.map((url) => new URL(url).host);
      return urls.map((url, index) => {
        const isShared = hosts.filter((host) => host === hosts[index]).length > 1;
        const name = `${label} ${hosts[index]}${isShared ? ` #${index + 1}` : ""}`;
        return new TrackedSource(new Kind(new Provider(url, name), passphrase), log);
      });
    };
    this.members = [
      ...tracked(settings.STELLAR_HORIZON_URL, "Horizon", Horizon),
      ...tracked(settings.STELLAR_SOROBAN_RPC_URL, "RPC", Rpc),
    ];
  }

  serving(kind: StreamKind | undefined): TrackedSource[] {
    return this.members.filter(({ source }) => !kind || source.serves(kind));
  }

  /** The first working source that holds a ledger or, failing that, the one whose history goes furthest back. */
  async choose(
    kind: StreamKind | undefined,
    ledger = Number.POSITIVE_INFINITY,
  ): Promise<{ member: TrackedSource; head: Head } | undefined> {
    let best: { member: TrackedSource; head: Head } | undefined;
    for (const member of this.serving(kind)) {
      if (member.readyAt > Date.now()) continue;
      const head = member.head ?? (await member.refreshHead().catch(() => undefined));
      if (head && (!best || head.oldest < best.head.oldest)) best = { member, head };
      if (best && best.head.oldest <= ledger) break;
    }
    return best;
  }

  /** The earliest ledger that a working source is known to hold. */
  oldest(kind: StreamKind): number | undefined {
    const held = this.serving(kind).flatMap(({ head }) => head?.oldest ?? []);
    return held.length > 0 ? Math.min(...held) : undefined;
  }

  /** Asks every source now, for a decision that must not rest on an old answer. */
  async freshHeads(kind?: StreamKind): Promise<Head[]> {
    const answers = await Promise.allSettled(this.serving(kind).map((member) => member.refreshHead()));
    const heads = answers.flatMap((answer) => (answer.status === "fulfilled" ? [answer.value] : []));
    if (heads.length > 0) return heads;
    throw new Refusal("unavailable", this.describeFaults(kind));
  }

  describeFaults(kind: StreamKind | undefined): string {
    const setting = kind === "contract" ? "STELLAR_SOROBAN_RPC_URL" : "STELLAR_HORIZON_URL";
    const faults = this.serving(kind)
      .map(({ fault }) => fault)
      .join("; ");
    return `No provider can be asked: ${faults || `${setting} is not set`}.`;
  }

  async close(): Promise<void> {
    await Promise.all(this.members.map(({ source }) => source.provider.close()));
  }
}
