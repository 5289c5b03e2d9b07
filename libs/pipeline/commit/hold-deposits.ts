import { attribute, routingOf } from "../../domain/deposits/attribution.ts";
import type { Deposit } from "../../domain/deposits/deposit.ts";
import { type DismissedRecord, holdReason } from "../../domain/deposits/holds.ts";
import { isBeforeRestore, isPossiblySettled, type RestoreMark } from "../../domain/deposits/restore.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { Queries } from "../../store/store.ts";

/** Without what was added since a restore, such a deposit was quarantined the first time, and may have been refunded. */
async function holdNewMatches(tx: Queries, stream: Stream, matched: Deposit[]): Promise<void> {
  let left = matched;
  for (const { at, rules, ...mark } of await tx.restoresOf(stream)) {
    const earlier = left.filter((deposit) => isBeforeRestore(deposit, mark));
    left = left.filter((deposit) => !isBeforeRestore(deposit, mark));
    const [customers] = await tx.lookUpCustomers(
      [{ streamId: stream.id, routings: earlier.map(routingOf) }],
      at,
    );
    for (const deposit of earlier) {
      const then = rules && customers && attribute(deposit, { ...rules, account: stream.address }, customers);
      if (then?.quarantineReason !== null || then.customerRef !== deposit.customerRef)
        deposit.quarantineReason = "possibly_settled";
    }
  }
}

/** Quarantines those of some new or returned deposits that may have been settled outside these books. */
export async function holdDeposits(
  tx: Queries,
  stream: Stream,
  lastRestore: RestoreMark,
  dismissed: DismissedRecord[],
  fresh: Deposit[],
  returned: Deposit[],
): Promise<void> {
  for (const deposit of [...fresh, ...returned])
    deposit.quarantineReason = holdReason(deposit, stream, dismissed) ?? deposit.quarantineReason;
  const matched = fresh.filter(
    (each) => each.quarantineReason === null && isBeforeRestore(each, lastRestore),
  );
  if (matched.length > 0) await holdNewMatches(tx, stream, matched);
  for (const deposit of fresh) deposit.possiblySettled = isPossiblySettled(deposit, lastRestore);
}
