// Invariant: stored history is given up only when no provider still shows it, and the provider that gave
// its newest hash has taken that back or has been removed. Silence is no evidence.
//
// Example: hashes are stored through ledger 50, from A. B shows another hash from 48 on. While A shows
// the stored ones, or is away, that is a dispute after 47. Once A shows B's too, it is a rewind to 47.

import { dispute, MAX_REWIND_LEDGERS, TRUSTED, type Trust, trustedThrough } from "./trust.ts";

/** What one provider shows of the stored hashes. `shared` is the last that it matches, or 0. */
export type View = { provider: string; shared: number } & (
  | { kind: "agrees" }
  /** It has another hash for the ledger `from`, and maybe for earlier ones. */
  | { kind: "diverges"; from: number }
  /** Its tip is far below the stored one, and not because it is behind. */
  | { kind: "fell_back"; latest: number }
  /** It no longer holds any ledger whose hash is stored. */
  | { kind: "pruned" }
  | { kind: "silent" }
);

export interface Evidence {
  /** The newest stored hash, and the provider that gave it. */
  newest: { sequence: number; provider: string };
  /** One for each configured provider. */
  views: View[];
  /** Whether the parties to the dispute that are still configured now show the same hash. */
  partiesAgree: boolean;
}

export interface Verdict {
  trust: Trust;
  /** Everything after this ledger is read again, since it may have come from the wrong side. */
  rereadAfter?: number;
  /** The stored hashes after a ledger are dropped, on the word of these providers. */
  rewind?: { to: number; providers: string[] };
  /** How far the stored history has just been confirmed, and who shows all of it. */
  verified?: { through: number; providers: string[] };
}

const names = (views: View[]): string[] => views.map(({ provider }) => provider);

/** Ignores a provider with a low tip if another that objects matches the stored hashes beyond that tip. */
function objectionsIn(views: View[]): View[] {
  const all = views.filter((view) => view.kind === "diverges" || view.kind === "fell_back");
  return all.filter((view) => view.kind === "diverges" || all.every(({ shared }) => shared <= view.latest));
}

export function judge(trust: Trust, { newest, views, partiesAgree }: Evidence): Verdict {
  const objections = objectionsIn(views);
  const forks = objections.filter((view) => view.kind === "diverges");
  const agreeing = views.filter(({ kind }) => kind === "agrees");
  const through = Math.max(0, ...agreeing.map(({ shared }) => shared));
  const shared = Math.min(...objections.map((view) => view.shared));
  const ledger = Math.min(...forks.map(({ from }) => from));
  const after = Math.min(shared, trustedThrough(trust));
  const isShallow = objections.every(
    (view) => view.kind === "diverges" && view.shared > 0 && newest.sequence - view.from < MAX_REWIND_LEDGERS,
  );
  // One that objects may still match a hash that another denies.
  const defenders = names(
    views.filter((view) => (view.kind === "agrees" ? view.shared > shared : view.shared >= ledger)),
  );
  if (names(views).includes(newest.provider) && !names(objections).includes(newest.provider))
    defenders.push(newest.provider);
  const isOverturned = objections.length > 0 && defenders.length === 0;

  if (trust.state === "halted") {
    // A shallow change does not keep a halt in place: the next check rewinds for it.
    const isBack = objections.length > 0 ? isShallow : through === newest.sequence;
    if (isBack) return { trust: TRUSTED, rereadAfter: after };
    return { trust: isOverturned || forks.length > 0 ? { ...trust, after } : trust };
  }

  const isOpen = trust.state === "disputed" && !partiesAgree;
  if (isOverturned && !isOpen) {
    const providers = names(objections);
    if (isShallow) return { trust: TRUSTED, rereadAfter: after, rewind: { to: shared, providers } };
    const evidence =
      forks.length < objections.length
        ? `The tip of ${providers.join(" and ")} has fallen far below ledger ${newest.sequence}`
        : `The history of ${providers.join(" and ")} differs from ledger ${ledger} or earlier`;
    const reason = `${evidence}, as after a network reset. If it was one, run \`landfall new-epoch\`.`;
    return { trust: { state: "halted", after, reason } };
  }

  if (forks.length > 0 || isOpen) {
    const providers = [...new Set([...defenders, ...names(forks)])];
    const next = forks.length > 0 ? dispute(trust, { ledger, after, providers }) : trust;
    return { trust: next, verified: { through: Math.min(through, trustedThrough(next)), providers: [] } };
  }

  if (trust.state === "disputed") {
    if (through > 0) return { trust: TRUSTED, rereadAfter: trust.after };
    // No one is left who could say which side the stored hashes are from.
    const pruned = names(views.filter(({ kind }) => kind === "pruned"));
    const isPastTelling = pruned.length > 0 && views.every(({ kind }) => kind !== "silent");
    return isPastTelling
      ? { trust: TRUSTED, rereadAfter: trust.after, rewind: { to: trust.after, providers: pruned } }
      : { trust };
  }
  const providers = names(agreeing.filter((view) => view.shared === newest.sequence));
  return { trust, verified: { through, providers } };
}
