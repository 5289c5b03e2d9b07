import type { z } from "zod";
import * as field from "../input/fields.ts";
import { found, Refusal } from "../input/refusal.ts";
import type { Operator } from "../runtime/context.ts";
import { ledgerEnd, MAX_LEDGER } from "../stellar/toid.ts";
import { audit } from "../store/audit.ts";
import { markAccepted } from "../store/progress.ts";
import { lockStream } from "../store/streams.ts";
import { ledgersOf } from "../streams/progress.ts";
import { earlier, isEmpty, later } from "../streams/spans.ts";
import { ledgerRange } from "./ledger-range.ts";

export const gapAcceptance = ledgerRange.extend({
  address: field.address,
  note: field.note.describe("Why, for the audit trail"),
});

/** Stops looking for history that no provider has. Whatever was paid in it stays unrecorded. */
export function acceptGaps(
  { context, actor }: Operator,
  request: z.output<typeof gapAcceptance>,
): Promise<{ accepted: { from_ledger: number; to_ledger: number }[] }> {
  const { address, from_ledger = 1, to_ledger = MAX_LEDGER, note } = request;
  return context.changeStreams(async (tx) => {
    const stream = found(await lockStream(tx, address), "wallet or contract");
    const spans = stream.gaps
      .map(({ after, through }) => ({
        after: later(after, ledgerEnd(from_ledger - 1)),
        through: earlier(through, ledgerEnd(to_ledger)),
      }))
      .filter((span) => !isEmpty(span));
    if (spans.length === 0) throw new Refusal("conflict", "There is no gap there.");
    await markAccepted(tx, stream, spans);
    const accepted = spans.map(ledgersOf);
    await audit(tx, actor, "gap.accept", address, { accepted, note });
    return { accepted };
  });
}
