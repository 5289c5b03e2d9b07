import type { StreamKind } from "../../domain/ranges/kind.ts";
import { headersFor } from "../../platform/config/provider-headers.ts";
import { needed, type Settings } from "../../platform/config/settings.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import type { Logger } from "../../platform/log/logger.ts";
import type { Clock } from "../../platform/loop/clock.ts";
import type { TakeShared } from "../../platform/queues/shared-bucket.ts";
import { ProviderClient } from "./client/provider-client.ts";
import type { Head } from "./client/source.ts";
import type { Transport } from "./client/transport.ts";
import { Horizon } from "./horizon/horizon.ts";
import { ignoreProviderError, Provider } from "./provider.ts";
import { Rpc } from "./rpc/rpc.ts";

/** Longer than a ledger takes. */
export const STILL_MS = 6500;
const STOPPED_MS = 15_000;
const MAX_LEDGERS_TRAILED = 2;
/** Horizon's own root is about this stale. */
const FRESH_MS = 1500;

interface Outside {
  clock: Clock;
  connect(url: string): Transport;
  takeShared?: TakeShared;
}

/** The configured providers, in order of preference: Horizon's first, then RPC's. */
export class SourcePool {
  readonly providers: Provider[];
  readonly clock: Clock;
  /** The newest ledger whose hash is stored, as far as this process knows. */
  storedThrough = 0;
  readonly #openedAt: number;
  readonly #unlinkedSince = new Map<Provider, number>();

  constructor(settings: Settings, log: Logger, { clock, connect, takeShared }: Outside) {
    const { STELLAR_HORIZON_URL: horizons, STELLAR_SOROBAN_RPC_URL: rpcs } = settings;
    const passphrase = needed(settings, "STELLAR_NETWORK");
    const budget = {
      perHour: settings.PROVIDER_REQUESTS_PER_HOUR,
      burst: settings.PROVIDER_BURST,
      clock,
      takeShared,
    };
    const open = (urls: string[], label: string, Kind: typeof Horizon | typeof Rpc): Provider[] =>
      urls.map((url, index) => {
        const { host } = new URL(url);
        const isShared = urls.filter((each) => new URL(each).host === host).length > 1;
        const client = new ProviderClient(url, `${label} ${host}${isShared ? ` #${index + 1}` : ""}`, {
          budget,
          transport: connect(url),
          headers: headersFor(url, settings.PROVIDER_HEADERS),
          isOnlyOne: horizons.length + rpcs.length === 1,
        });
        return new Provider(new Kind(client, passphrase), log, () => this.#compareHeads());
      });
    this.clock = clock;
    this.#openedAt = clock.now();
    this.providers = [...open(horizons, "Horizon", Horizon), ...open(rpcs, "RPC", Rpc)];
  }

  /** The newest ledger that any working provider knows of. */
  get tip(): number | undefined {
    return (
      Math.max(0, ...this.#working().map(({ head }) => (head ? head.latest + head.behindBy : 0))) || undefined
    );
  }

  serving(kind?: StreamKind): Provider[] {
    return this.providers.filter(({ source }) => !kind || source.serves(kind));
  }

  /** The working providers in the order to try them: current and quick ones first, then those that hold a ledger. */
  async candidates(kind?: StreamKind, ledger = Number.POSITIVE_INFINITY): Promise<Provider[]> {
    const serving = this.serving(kind);
    const isGood = (provider: Provider): boolean =>
      this.#working(kind).includes(provider) &&
      (provider.head?.oldest ?? 0) <= ledger &&
      !provider.source.client.isLimited;
    for (const [index, provider] of serving.entries()) {
      if (provider.head || provider.isBackingOff()) continue;
      const asking = provider.refreshHead().catch(ignoreProviderError);
      // One that has failed, or is not needed, is asked in the background: it may hang.
      if (provider.fault ? this.#working(kind).length === 0 : !serving.slice(0, index).some(isGood))
        await asking;
    }
    const rank = ({ isTrailing, source: { client } }: Provider): number =>
      Number(isTrailing) * 2 + Number(client.isSlow || client.isLimited);
    const lack = ({ head }: Provider): number => Math.max(ledger, head?.oldest ?? 0);
    return this.#working(kind).sort((a, b) => rank(a) - rank(b) || lack(a) - lack(b));
  }

  /**
   * Whether it has pruned all that would link it to the stored history, while a provider that is linked
   * advances, or has gone on advancing beside it. It may then be on another chain. Before any hash is
   * stored, the order of preference decides.
   */
  isUnlinked(provider: Provider): boolean {
    const { storedThrough, providers } = this;
    const oldest = provider.lastHead?.oldest ?? 0;
    const since = Math.min(
      this.clock.now() - STOPPED_MS,
      (this.#unlinkedSince.get(provider) ?? Infinity) + FRESH_MS,
    );
    return (storedThrough ? providers : providers.slice(0, providers.indexOf(provider))).some(
      ({ lastHead, advancedAt }) => {
        // One that has not answered yet is given the same time, so that one failed request decides nothing.
        if (!lastHead) return storedThrough > 0 && oldest > storedThrough && this.#openedAt > since;
        const link = storedThrough || lastHead.latest;
        return lastHead.oldest <= link && oldest > link && advancedAt > since;
      },
    );
  }

  /** The earliest ledger that a working provider holds. */
  oldest(kind: StreamKind): number | undefined {
    const held = this.#working(kind).map(({ head }) => head?.oldest ?? 0);
    return held.length > 0 ? Math.min(...held) : undefined;
  }

  /** Whether any provider holds a ledger or may yet turn out to, counting those that are away. */
  mayHold(kind: StreamKind, ledger: number): boolean {
    return this.serving(kind).some(
      ({ lastHead, source }) => (lastHead?.oldest ?? 0) <= ledger && !source.objection(kind),
    );
  }

  /** Asks every provider now, for a decision that must not rest on an old answer. */
  async freshHeads(kind?: StreamKind): Promise<Head[]> {
    const serving = this.serving(kind);
    const ask = async (provider: Provider): Promise<Head | undefined> => {
      const canShare =
        provider.source.client.budget.perHour > 0 && this.clock.now() - provider.askedAt < FRESH_MS;
      return (canShare && provider.head) || provider.refreshHead(true).catch(ignoreProviderError);
    };
    const answers = await Promise.all(serving.map(ask));
    const heads = serving.flatMap((provider, index) =>
      this.isUnlinked(provider) ? [] : (answers[index] ?? []),
    );
    if (heads.length === 0) throw new Refusal("unavailable", this.describeFaults(kind));
    return heads;
  }

  /** Why a provider is not the one to read some kinds of stream from. */
  problemOf(provider: Provider, kinds: StreamKind[]): string | undefined {
    const { name, fault, head, isTrailing, source } = provider;
    const objection = head && kinds.map((kind) => source.objection(kind)).find(Boolean);
    const problem =
      (source.client.isLimited && "has no requests left for now: it is rate limited") ||
      (this.isUnlinked(provider) && "holds no ledger that links it to the stored history") ||
      (isTrailing && "is behind the others") ||
      (source.client.isSlow && "answers slowly");
    return fault ?? objection ?? provider.pageFault ?? (problem ? `${name} ${problem}` : undefined);
  }

  describeFaults(kind?: StreamKind): string {
    const settings = `${kind === "contract" ? "" : "STELLAR_HORIZON_URL or "}STELLAR_SOROBAN_RPC_URL`;
    const faults = this.serving(kind).map(
      (provider) =>
        this.problemOf(provider, kind ? [kind] : []) ??
        `${provider.name} does not serve the recorded history`,
    );
    return `No provider can be used: ${faults.join("; ") || `${settings} is not set`}.`;
  }

  async close(): Promise<void> {
    await Promise.all(this.providers.map(({ source }) => source.client.close()));
  }

  #working(kind?: StreamKind): Provider[] {
    return this.serving(kind).filter(
      (provider) => provider.head && !(kind && provider.source.objection(kind)) && !this.isUnlinked(provider),
    );
  }

  /** Only a head that was just asked for can be compared with the others, which may be older. */
  #compareHeads(): void {
    const now = this.clock.now();
    const best = Math.max(...this.#working().map(({ head }) => head?.latest ?? 0));
    for (const provider of this.providers) {
      const { head, lastHead, askedAt, advancedAt } = provider;
      if (!this.storedThrough || (lastHead?.oldest ?? 0) <= this.storedThrough)
        this.#unlinkedSince.delete(provider);
      else if (!this.#unlinkedSince.has(provider)) this.#unlinkedSince.set(provider, now);
      if (head && now - Math.max(askedAt, advancedAt) <= FRESH_MS)
        provider.isTrailing = best - head.latest > (now - advancedAt > STILL_MS ? 0 : MAX_LEDGERS_TRAILED);
    }
  }
}
