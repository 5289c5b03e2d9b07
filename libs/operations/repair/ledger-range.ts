import { z } from "zod";
import { cursorLedgerOf } from "../../domain/ranges/progress.ts";
import { max, type Span } from "../../domain/ranges/spans.ts";
import { lastWholeLedger, ledgerEnd } from "../../domain/stellar/toid.ts";
import * as field from "../../platform/input/fields.ts";
import { Refusal, refuseField } from "../../platform/input/refusal.ts";
import type { Stream } from "../../store/schema/streams.ts";

export const ledgerRange = z.strictObject({
  from_ledger: field.ledger.optional(),
  to_ledger: field.ledger.optional(),
});

/** From a stream's start to its cursor, unless narrowed. Nothing before the start is this system's to record. */
export function spanIn(
  stream: Stream,
  { from_ledger: from, to_ledger: to }: z.output<typeof ledgerRange>,
): Span {
  if (from !== undefined && to !== undefined && to < from)
    throw refuseField("to_ledger", "must not be before from_ledger");
  if (stream.haltReason) throw new Refusal("conflict", `${stream.address} is halted: ${stream.haltReason}`);
  const after = max(stream.start, ledgerEnd((from ?? 1) - 1));
  return {
    after,
    through: max(after, ledgerEnd(Math.min(to ?? Number.POSITIVE_INFINITY, cursorLedgerOf(stream)))),
  };
}

export const progressIn = (span: Span, through: bigint): [done: number, total: number] => [
  lastWholeLedger(through) - lastWholeLedger(span.after),
  lastWholeLedger(span.through) - lastWholeLedger(span.after),
];
