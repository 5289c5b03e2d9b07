import type { Logger } from "../runtime/logger.ts";
import { atMost } from "../runtime/loop.ts";
import type { LedgerHeader } from "../sources/source.ts";
import type { SourcePool } from "../sources/source-pool.ts";
import { type TrackedSource, unanswered } from "../sources/tracked-source.ts";
import {
  appendCheckpoints,
  DEEPEST_REWIND,
  EVERY_CHECKPOINT,
  newestCheckpoint,
  selectCheckpoints,
} from "../store/checkpoints.ts";
import type { Database } from "../store/database.ts";
import { requireInstallation, updateInstallation } from "../store/installation.ts";
import type { Checkpoint } from "../store/schema/history.ts";
import { openDispute } from "./dispute.ts";
import { opinionOf } from "./opinion.ts";

/** A second opinion that takes longer is left to the verifier, so that one slow provider delays no credit. */
const SECOND_OPINION_MS = 1000;
const REFUSAL_REST_MS = 1000;
/** Horizon's root can trail its own ledgers by this many. */
const STALE_ROOT_LEDGERS = 1;

interface Vouched {
  through: number;
  /** The tip that this was settled for. Unset, it is asked about again. */
  forHead?: number;
  retryAt?: number;
}

/** Decides how far each provider may be read: to a ledger whose hash is stored, and that no other provider denies. */
export class Checkpoints {
  #vouched = new Map<TrackedSource, Vouched>();
  readonly #taking = new Map<TrackedSource, Promise<number>>();

  constructor(
    private readonly db: Database,
    private readonly pool: SourcePool,
    private readonly log: Logger,
  ) {}

  async ceiling(member: TrackedSource, mustAsk = false): Promise<number> {
    // The one under way may be for an earlier head, so this looks again after it.
    await this.#taking.get(member);
    if (mustAsk) this.#vouched.delete(member);
    const { through = 0, forHead = 0, retryAt = 0 } = this.#vouched.get(member) ?? {};
    // A tip that has fallen is asked about again, since it may be another chain's.
    const fallen = forHead - (member.head?.latest ?? forHead);
    if ((fallen >= 0 && fallen <= STALE_ROOT_LEDGERS) || Date.now() < retryAt) return through;
    const taking =
      this.#taking.get(member) ?? this.#advance(member, through).finally(() => this.#taking.delete(member));
    this.#taking.set(member, taking);
    return taking;
  }

  forget(): void {
    this.#vouched = new Map();
  }

  async #advance(member: TrackedSource, before: number): Promise<number> {
    const vouched = this.#vouched;
    const forHead = member.head?.latest ?? 0;
    const outcome = (await this.#take(member)) ?? { through: before - forHead > DEEPEST_REWIND ? 0 : before };
    vouched.set(member, outcome);
    return vouched === this.#vouched ? outcome.through : 0;
  }

  /** Returns nothing if the provider did not show a ledger that it was asked for. */
  async #take(member: TrackedSource): Promise<Vouched | undefined> {
    const refusal = { through: 0, retryAt: Date.now() + REFUSAL_REST_MS };
    const { oldest = 0, latest = 0 } = member.head ?? {};
    const [{ dispute, haltReason }, newest] = await Promise.all([
      requireInstallation(this.db),
      newestCheckpoint(this.db),
    ]);
    if (haltReason) return refusal;
    if (dispute) {
      // Its fork may begin before the disputed ledgers do, until the verifier has found where.
      const shared = await newestCheckpoint(this.db, Math.min(dispute.after, latest));
      const isShown =
        shared && (shared.sequence < oldest || (await member.ledger(shared.sequence))?.hash === shared.hash);
      return { ...refusal, through: isShown ? shared.sequence : 0 };
    }

    const ledger = await member.ledger(latest);
    if (!ledger) return undefined;
    const isNew = !newest || latest > newest.sequence;
    // After a jump, a hash from as far back as a rewind may go tells a shallow change from a reset.
    const earlier =
      isNew && latest - (newest?.sequence ?? 0) > 1
        ? [Math.max(oldest, latest - DEEPEST_REWIND), ...(newest ? [] : [oldest])]
        : [];
    const extras = await Promise.all(
      [...new Set(earlier)]
        .filter((sequence) => sequence < latest && sequence > 0)
        .map((sequence) => member.ledger(sequence)),
    );

    const base = isNew ? newest : await newestCheckpoint(this.db, latest);
    const link = await this.#link(member, ledger, base, oldest);
    if (link === "unknown") return undefined;
    if (link === "broken" && base) {
      // Pages may have been read from this fork, and it may be gone by the time that the verifier looks.
      const opinion = await opinionOf(member, base, () =>
        selectCheckpoints(this.db, EVERY_CHECKPOINT, base.sequence),
      ).catch(unanswered);
      const after = (opinion?.kind === "differs" && opinion.shared) || 0;
      await openDispute(this.db, this.log, { ledger: base.sequence, after, providers: [member.name] }, base);
    }
    if (link === "broken" || (newest && !base)) {
      await updateInstallation(this.db, { isCheckWanted: true });
      return refusal;
    }
    const deniers = await this.#deniers(member, ledger);
    if (deniers.length > 0) {
      await openDispute(this.db, this.log, {
        ledger: latest,
        // The verifier finds where the fork begins, and widens the dispute to there.
        after: (await newestCheckpoint(this.db, latest - 1))?.sequence ?? 0,
        providers: [member.name, ...deniers],
      });
      return refusal;
    }
    // Past the hash that it matched, a provider that trails the others could be on a fork of its own.
    if (!isNew) return { through: base?.sequence ?? 0, forHead: latest };
    const added = [ledger, ...extras].flatMap((each) =>
      each
        ? { sequence: each.sequence, hash: each.hash, closedAt: each.closedAt, provider: member.name }
        : [],
    );
    return (await appendCheckpoints(this.db, newest, added))
      ? { through: latest, forHead: latest }
      : this.#take(member);
  }

  /** Asked after the new hash was, so that a change of history between the two cannot slip through. */
  async #link(
    member: TrackedSource,
    ledger: LedgerHeader,
    base: Checkpoint | undefined,
    oldest: number,
  ): Promise<"whole" | "broken" | "unknown"> {
    if (!base || base.sequence < oldest) return "whole";
    if (base.sequence === ledger.sequence - 1 && base.hash === ledger.previousHash) return "whole";
    const seen = base.sequence === ledger.sequence ? ledger : await member.ledger(base.sequence);
    if (!seen) return "unknown";
    return seen.hash === base.hash ? "whole" : "broken";
  }

  async #deniers(member: TrackedSource, { sequence, hash }: LedgerHeader): Promise<string[]> {
    const others = this.pool.members.filter(
      (other) => other !== member && !other.isUnreliable && !other.isTrailing,
    );
    if (others.length === 0) return [];
    const deniers: string[] = [];
    const ask = async (other: TrackedSource): Promise<void> => {
      // Only a provider that has shown its network has a say.
      if (!other.head) await other.refreshHead();
      const seen = await other.ledger(sequence);
      if (seen && seen.hash !== hash && (await other.refreshHead(true))) deniers.push(other.name);
    };
    // Twice, since one dropped connection is no reason to go without an opinion.
    await atMost(
      SECOND_OPINION_MS,
      Promise.all(
        others.map((other) =>
          ask(other)
            .catch(() => ask(other))
            .catch(unanswered),
        ),
      ),
    );
    return [...deniers];
  }
}
