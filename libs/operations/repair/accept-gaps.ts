import type { z } from "zod";
import { ledgersOf } from "../../domain/ranges/progress.ts";
import { isEmpty, max, min } from "../../domain/ranges/spans.ts";
import { ledgerEnd, MAX_LEDGER } from "../../domain/stellar/toid.ts";
import * as field from "../../platform/input/fields.ts";
import { found, Refusal } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import { markAccepted } from "../../store/streams/progress.ts";
import { lockStream } from "../../store/streams/streams.ts";
import type { Operator } from "../context.ts";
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
        after: max(after, ledgerEnd(from_ledger - 1)),
        through: min(through, ledgerEnd(to_ledger)),
      }))
      .filter((span) => !isEmpty(span));
    if (spans.length === 0) throw new Refusal("conflict", "There is no gap there.");
    await markAccepted(tx, stream, spans);
    const accepted = spans.map(ledgersOf);
    await audit(tx, actor, "gap.accept", address, { accepted, note });
    return { accepted };
  });
}
