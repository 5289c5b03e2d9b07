// Invariant: a provider is read only up to a ledger whose hash is stored, that links to the hash before it,
// and that no other provider denies. So all stored hashes lie on one chain, and each was taken before its page.

import { MAX_REWIND_LEDGERS } from "../../domain/trust/trust.ts";
import { withTimeout } from "../../platform/loop/loop.ts";
import type { Checkpoint } from "../../store/schema/history.ts";
import type { PipelineContext } from "../context.ts";
import type { LedgerHeader } from "../fetch/client/source.ts";
import { ignoreProviderError, type Provider } from "../fetch/provider.ts";
import type { Reader } from "../fetch/read-span.ts";
import type { SourcePool } from "../fetch/source-pool.ts";
import { openDispute } from "../verify/change-trust.ts";
import { viewOf } from "../verify/view.ts";

/** A second opinion that takes longer is left to the verifier, so that one slow provider delays no credit. */
const SECOND_OPINION_MS = 1000;
const REFUSAL_BACKOFF_MS = 1000;
/** Horizon's root can trail its own ledgers by this many. */
const STALE_ROOT_LEDGERS = 1;
const JUMP_LEDGERS = 10;

interface Ceiling {
  through: number;
  /** The tip that this was decided for. Unset, it is asked about again. */
  forHead?: number;
  retryAt?: number;
}

export class Checkpoints implements Reader {
  readonly pool: SourcePool;
  #ceilings = new Map<Provider, Ceiling>();
  readonly #taking = new Map<Provider, Promise<number>>();

  constructor(private readonly context: PipelineContext) {
    this.pool = context.pool;
  }

  readonly ceiling = async (provider: Provider, mustAsk = false): Promise<number> => {
    // The one under way may be for an earlier head, so this looks again after it.
    await this.#taking.get(provider);
    if (mustAsk) this.#ceilings.delete(provider);
    const { through = 0, forHead = 0, retryAt = 0 } = this.#ceilings.get(provider) ?? {};
    // A tip that has fallen is asked about again, since it may be another chain's.
    const fallen = forHead - (provider.head?.latest ?? forHead);
    if ((fallen >= 0 && fallen <= STALE_ROOT_LEDGERS) || this.context.clock.now() < retryAt) return through;
    const taking =
      this.#taking.get(provider) ??
      this.#advance(provider, through).finally(() => this.#taking.delete(provider));
    this.#taking.set(provider, taking);
    return taking;
  };

  forget(): void {
    this.#ceilings = new Map();
  }

  async #advance(provider: Provider, before: number): Promise<number> {
    const ceilings = this.#ceilings;
    const hasFallen = before - (provider.head?.latest ?? 0) > MAX_REWIND_LEDGERS;
    const ceiling = (await this.#take(provider)) ?? { through: hasFallen ? 0 : before };
    ceilings.set(provider, ceiling);
    return ceilings === this.#ceilings ? ceiling.through : 0;
  }

  /** Returns nothing if the provider did not show a ledger that it was asked for. */
  async #take(provider: Provider): Promise<Ceiling | undefined> {
    const { store, clock } = this.context;
    const refusal = { through: 0, retryAt: clock.now() + REFUSAL_BACKOFF_MS };
    const { oldest = 0, latest = 0 } = provider.head ?? {};
    const [{ trust }, newest] = await Promise.all([store.requireInstallation(), store.newestCheckpoint()]);
    this.pool.storedThrough = newest?.sequence ?? 0;
    if (trust.state === "halted" || this.pool.isUnlinked(provider)) return refusal;
    if (trust.state === "disputed") {
      // Its fork may begin before the disputed ledgers do, until the verifier has found where.
      const shared = await store.newestCheckpoint(Math.min(trust.after, latest));
      return { ...refusal, through: shared && (await this.#shows(provider, shared)) ? shared.sequence : 0 };
    }

    const ledger = await provider.ledger(latest);
    if (!ledger) return undefined;
    const isNew = latest > (newest?.sequence ?? 0);
    // After a jump, a hash from as far back as a rewind may go tells a shallow change from a reset.
    const earlier =
      latest - (newest?.sequence ?? -Infinity) > JUMP_LEDGERS
        ? [Math.max(oldest, latest - MAX_REWIND_LEDGERS), ...(newest ? [] : [oldest])]
        : [];
    const wanted = [...new Set(earlier)].filter(
      (sequence) => sequence < latest && sequence > (newest?.sequence ?? 0),
    );
    const extras = await Promise.all(wanted.map((sequence) => provider.ledger(sequence)));

    // Asked after the new hash was, so that a change of history between the two cannot slip through.
    const base = isNew ? newest : await store.newestCheckpoint(latest);
    const isLinked = base ? await this.#shows(provider, base, ledger) : !newest;
    if (isLinked === undefined) return undefined;
    if (!isLinked && base) {
      // Pages may have been read from this fork, and it may be gone by the time that the verifier looks.
      const view = await viewOf(store, provider, base);
      const after = view.kind === "diverges" ? view.shared : 0;
      await openDispute(this.context, { ledger: base.sequence, after, providers: [provider.name] }, base);
    }
    if (!isLinked) return refusal;
    const diverging = await this.#divergingFrom(provider, ledger);
    if (diverging.length > 0) {
      // The verifier finds where the fork begins, and widens the dispute to there.
      const after = (await store.newestCheckpoint(latest - 1))?.sequence ?? 0;
      await openDispute(this.context, { ledger: latest, after, providers: [provider.name, ...diverging] });
      return refusal;
    }
    // Past the hash that it matched, a provider that trails the others could be on a fork of its own.
    if (!isNew) return { through: base?.sequence ?? 0, forHead: latest };
    const added = [ledger, ...extras].flatMap((each) =>
      each
        ? { sequence: each.sequence, hash: each.hash, closedAt: each.closedAt, provider: provider.name }
        : [],
    );
    const isStored = await store.transaction(async (tx) => {
      const isOpen =
        (await tx.lockInstallation()).trust.state === "trusted" &&
        (await tx.newestCheckpoint())?.hash === newest?.hash;
      if (isOpen) await tx.insertCheckpoints(added);
      return isOpen;
    });
    if (!isStored) return this.#take(provider);
    this.pool.storedThrough = latest;
    return { through: latest, forHead: latest };
  }

  /** Whether it shows a stored hash, or has pruned that ledger. A header that it has just sent may tell. */
  async #shows(
    provider: Provider,
    { sequence, hash }: Checkpoint,
    known?: LedgerHeader,
  ): Promise<boolean | undefined> {
    if (
      sequence < (provider.lastHead?.oldest ?? 0) ||
      (known?.sequence === sequence + 1 && known.previousHash === hash)
    )
      return true;
    const seen = known?.sequence === sequence ? known : await provider.ledger(sequence);
    return seen && seen.hash === hash;
  }

  async #divergingFrom(provider: Provider, { sequence, hash }: LedgerHeader): Promise<string[]> {
    const others = this.pool.providers.filter(
      (other) => other !== provider && !other.isUnreliable && !other.isTrailing,
    );
    const diverging: string[] = [];
    const ask = async (other: Provider): Promise<void> => {
      // Only a provider that has shown its network has a say.
      if (!other.head) await other.refreshHead();
      const seen = await other.ledger(sequence);
      if (seen && seen.hash !== hash && (await other.refreshHead(true))) diverging.push(other.name);
    };
    // Twice, since one dropped connection is no reason to go without an opinion.
    const asking = others.map((other) =>
      ask(other)
        .catch(() => ask(other))
        .catch(ignoreProviderError),
    );
    await withTimeout(SECOND_OPINION_MS, Promise.all(asking), this.context.clock);
    return [...diverging];
  }
}
