import type { Dispute } from "../../store/schema/streams.ts";

export const describeDispute = ({ ledger, after, providers }: Dispute): string =>
  `${providers.join(" and ")} disagree on the hash of ledger ${ledger}. Nothing after ledger ${after} is credited or reversed until they agree, or the wrong one is removed from the settings`;
