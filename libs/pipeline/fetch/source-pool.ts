import type { Redis } from "ioredis";
import type { StreamKind } from "../../domain/ranges/kind.ts";
import { headersFor } from "../../platform/config/provider-headers.ts";
import { needed, type Settings } from "../../platform/config/settings.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import type { Logger } from "../../platform/log/logger.ts";
import { Provider } from "./client/provider.ts";
import type { Head } from "./client/source.ts";
import { Horizon } from "./horizon/horizon.ts";
import { Rpc } from "./rpc/rpc.ts";
import { ignoreProviderError, TrackedSource } from "./tracked-source.ts";

/** Longer than a ledger takes. */
export const STILL_MS = 6500;
const MAX_LEDGERS_TRAILED = 2;
const JUST_ASKED_MS = 1500;
/** Horizon's own root is this stale. */
const SHARED_HEAD_MS = 1000;

/** The configured providers, in order of preference: Horizon's first, then RPC's. */
export class SourcePool {
  readonly members: TrackedSource[];

  constructor(settings: Settings, log: Logger, redis: () => Redis | undefined) {
    const passphrase = needed(settings, "STELLAR_NETWORK");
    const budget = { perHour: settings.PROVIDER_REQUESTS_PER_HOUR, burst: settings.PROVIDER_BURST, redis };
    const tracked = (urls: string[], label: string, Kind: typeof Horizon | typeof Rpc): TrackedSource[] => {
      const hosts = urls.map((url) => new URL(url).host);
      return urls.map((url, index) => {
        const isShared = hosts.filter((host) => host === hosts[index]).length > 1;
        const name = `${label} ${hosts[index]}${isShared ? ` #${index + 1}` : ""}`;
        const connection = { proxies: settings, headers: headersFor(url, settings.PROVIDER_HEADERS) };
        const provider = new Provider(url, name, budget, connection);
        return new TrackedSource(new Kind(provider, passphrase), log, () => this.#judge());
      });
    };
    this.members = [
      ...tracked(settings.STELLAR_HORIZON_URL, "Horizon", Horizon),
      ...tracked(settings.STELLAR_SOROBAN_RPC_URL, "RPC", Rpc),
    ];
    for (const { source } of this.members) source.provider.isOnlyOne = this.members.length === 1;
  }

  /** The newest ledger that any working provider knows of. */
  get tip(): number | undefined {
    return (
      Math.max(0, ...this.members.map(({ head }) => (head ? head.latest + head.behindBy : 0))) || undefined
    );
  }

  serving(kind?: StreamKind): TrackedSource[] {
    return this.members.filter(({ source }) => !kind || source.serves(kind));
  }

  /** The working sources in the order to try them: current ones first, and among those the ones that hold a ledger. */
  async candidates(kind?: StreamKind, ledger = Number.POSITIVE_INFINITY): Promise<TrackedSource[]> {
    const serving = this.serving(kind);
    const usable = (): TrackedSource[] =>
      serving.filter(({ head, source }) => head && !(kind && source.objection(kind)));
    const isGood = (member: TrackedSource): boolean =>
      usable().includes(member) && (member.head?.oldest ?? 0) <= ledger;
    for (const [index, member] of serving.entries()) {
      if (member.head || member.isResting) continue;
      const asking = member.refreshHead().catch(ignoreProviderError);
      // One that has failed, or is not needed, is asked in the background: it may hang.
      const isNeeded = member.fault ? usable().length === 0 : !serving.slice(0, index).some(isGood);
      if (isNeeded) await asking;
    }
    const lack = ({ head }: TrackedSource): number => Math.max(ledger, head?.oldest ?? 0);
    return usable().sort((a, b) => Number(a.isTrailing) - Number(b.isTrailing) || lack(a) - lack(b));
  }

  /** The earliest ledger that a working source holds. */
  oldest(kind: StreamKind): number | undefined {
    const held = this.serving(kind).flatMap(({ head, source }) =>
      head && !source.objection(kind) ? head.oldest : [],
    );
    return held.length > 0 ? Math.min(...held) : undefined;
  }

  /** Whether any source holds a ledger or may yet turn out to, counting those that are away. */
  mayHold(kind: StreamKind, ledger: number): boolean {
    return this.serving(kind).some(
      ({ lastOldest = 0, source }) => lastOldest <= ledger && !source.objection(kind),
    );
  }

  /** Asks every source now, for a decision that must not rest on an old answer. */
  async freshHeads(kind?: StreamKind): Promise<Head[]> {
    const ask = async (member: TrackedSource): Promise<Head | undefined> => {
      const canShare =
        member.source.provider.budget.perHour > 0 && Date.now() - member.askedAt < SHARED_HEAD_MS;
      return (canShare && member.head) || member.refreshHead(true).catch(ignoreProviderError);
    };
    const heads = (await Promise.all(this.serving(kind).map(ask))).flatMap((head) => head ?? []);
    if (heads.length === 0) throw new Refusal("unavailable", this.describeFaults(kind));
    return heads;
  }

  describeFaults(kind?: StreamKind): string {
    const settings =
      kind === "contract" ? "STELLAR_SOROBAN_RPC_URL" : "STELLAR_HORIZON_URL or STELLAR_SOROBAN_RPC_URL";
    const faults = this.serving(kind).map(
      ({ fault, source, name }) =>
        fault ?? (kind && source.objection(kind)) ?? `${name} is not on the recorded history`,
    );
    return `No provider can be used: ${faults.join("; ") || `${settings} is not set`}.`;
  }

  async close(): Promise<void> {
    await Promise.all(this.members.map(({ source }) => source.provider.close()));
  }

  /** Only a head that was just asked for can be held against the others, which may be older. */
  #judge(): void {
    const best = Math.max(...this.members.map(({ head }) => head?.latest ?? 0));
    for (const member of this.members) {
      if (!member.head || Date.now() - Math.max(member.askedAt, member.advancedAt) > JUST_ASKED_MS) continue;
      const isFrozen = Date.now() - member.advancedAt > STILL_MS;
      member.isTrailing = best - member.head.latest > (isFrozen ? 0 : MAX_LEDGERS_TRAILED);
    }
  }
}
