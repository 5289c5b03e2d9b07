/**
 * How far the stored history can be relied on. `after` is the last ledger that is beyond doubt, or 0.
 * docs/architecture.md has the diagram.
 */
export type Trust =
  | { state: "trusted" }
  /** `providers` have shown different hashes for `ledger`. If there is one, it differs from what is stored. */
  | { state: "disputed"; after: number; ledger: number; providers: string[] }
  | { state: "halted"; after: number; reason: string };

export type Dispute = Extract<Trust, { state: "disputed" }>;

export const TRUSTED: Trust = { state: "trusted" };

/** A deeper change of history than this is taken for a reset. */
export const MAX_REWIND_LEDGERS = 100;

/** Nothing after this ledger is credited, assigned or reversed. */
export const trustedThrough = (trust: Trust): number =>
  trust.state === "trusted" ? Number.POSITIVE_INFINITY : trust.after;

/** Opens a dispute or widens the open one. A halt stays a halt. */
export function dispute(trust: Trust, found: Omit<Dispute, "state">): Trust {
  const after = Math.min(found.after, trustedThrough(trust));
  if (trust.state === "trusted") return { state: "disputed", ...found };
  if (trust.state === "halted") return { ...trust, after };
  return { ...trust, after, providers: [...new Set([...trust.providers, ...found.providers])] };
}

export const describeDispute = ({ ledger, after, providers }: Dispute): string =>
  providers.length === 1
    ? `${providers[0]} has shown another hash for ledger ${ledger} than is stored. Nothing after ledger ${after} is credited or reversed until the verifier has checked`
    : `${providers.join(" and ")} disagree on the hash of ledger ${ledger}. Nothing after ledger ${after} is credited or reversed until they agree, or the wrong one is removed from the settings`;
