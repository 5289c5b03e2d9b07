import { z } from "zod";
import { ledgersOf } from "../../domain/ranges/progress.ts";
import { isEmpty } from "../../domain/ranges/spans.ts";
import { recheck } from "../../pipeline/verify/recheck.ts";
import * as field from "../../platform/input/fields.ts";
import { found, Refusal } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import { inTransaction } from "../../store/db/database.ts";
import { allStreams, findStream } from "../../store/streams/streams.ts";
import type { Operator } from "../context.ts";
import type { OnProgress } from "../wallets/progress.ts";
import { ledgerRange, progressIn, spanIn } from "./ledger-range.ts";

export const replayRequest = ledgerRange.extend({
  address: field.address.optional(),
  dry_run: z.boolean().optional(),
});

export interface Replayed {
  stream: string;
  from_ledger: number;
  to_ledger: number;
  already_recorded: number;
  /** Rows that were missing. A dry run only counts them. */
  recorded: number;
  dead_letters: number;
  unavailable: { from_ledger: number; to_ledger: number }[];
}

/** Reads a range of one stream or of all again, and records only what is missing. */
export async function replay(
  { context, actor }: Operator,
  request: z.output<typeof replayRequest>,
  onProgress?: OnProgress,
): Promise<Replayed[]> {
  const { db } = context;
  const { address, dry_run: dryRun } = request;
  const streams = address
    ? [found(await findStream(db, address), "wallet or contract")]
    : await allStreams(db);
  const plans = streams.map((stream) => ({ stream, span: spanIn(stream, request) }));
  if (!dryRun) await inTransaction(db, (tx) => audit(tx, actor, "replay", address ?? "all", request));
  const results: Replayed[] = [];
  for (const { stream, span } of plans) {
    const result: Replayed = {
      stream: stream.address,
      ...ledgersOf(span),
      already_recorded: 0,
      recorded: 0,
      dead_letters: 0,
      unavailable: [],
    };
    for await (const { committed: jobs, unavailable, complete } of recheck(context, stream, span, {
      mode: dryRun ? "dry-run" : "replay",
    })) {
      if (!isEmpty(unavailable)) result.unavailable.push(ledgersOf(unavailable));
      for (const committed of jobs) {
        if (!committed)
          throw new Refusal("conflict", `${stream.address} was rewound meanwhile. Run the command again.`);
        result.already_recorded += committed.replayed;
        result.recorded += committed.recorded;
        result.dead_letters += committed.deadLetters.length;
      }
      onProgress?.(...progressIn(span, complete.through));
    }
    results.push(result);
  }
  return results;
}
