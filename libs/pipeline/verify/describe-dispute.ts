import type { Dispute } from "../../store/schema/streams.ts";

export const describeDispute = ({ ledger, after, providers }: Dispute): string =>
  providers.length === 1
    ? `${providers[0]} has shown another hash for ledger ${ledger} than is stored. Nothing after ledger ${after} is credited or reversed until the verifier has checked`
    : `${providers.join(" and ")} disagree on the hash of ledger ${ledger}. Nothing after ledger ${after} is credited or reversed until they agree, or the wrong one is removed from the settings`;
