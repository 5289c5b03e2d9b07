import { z } from "zod";
import * as field from "../input/fields.ts";
import { Refusal, refuseField } from "../input/refusal.ts";
import { lastWholeLedger, ledgerEnd } from "../stellar/toid.ts";
import type { Stream } from "../store/schema/streams.ts";
import { cursorLedgerOf } from "../streams/progress.ts";
import { later, type Span } from "../streams/spans.ts";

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
  const after = later(stream.start, ledgerEnd((from ?? 1) - 1));
  return {
    after,
    through: later(after, ledgerEnd(Math.min(to ?? Number.POSITIVE_INFINITY, cursorLedgerOf(stream)))),
  };
}

export const progressIn = (span: Span, through: bigint): [done: number, total: number] => [
  lastWholeLedger(through) - lastWholeLedger(span.after),
  lastWholeLedger(span.through) - lastWholeLedger(span.after),
];
