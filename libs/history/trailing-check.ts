import { reread } from "../pipeline/reread.ts";
import { runJob } from "../pipeline/run-job.ts";
import type { Context } from "../runtime/context.ts";
import { pause } from "../runtime/loop.ts";
import { lastWholeLedger, ledgerEnd } from "../stellar/toid.ts";
import { raiseNotOnChain } from "../store/alarms.ts";
import { requireInstallation } from "../store/installation.ts";
import type { Stream } from "../store/schema/streams.ts";
import { activeStreams, markRechecked } from "../store/streams.ts";
import { cursorLedgerOf, ledgersOf } from "../streams/progress.ts";
import { holds, isEmpty, later, type Span, within } from "../streams/spans.ts";
import { reconcileSpan } from "./reconcile.ts";

/** About ten minutes: a provider that leaves a payment out for less than that is found out. */
const OVERLAP_LEDGERS = 120;
/** About an hour. A stream's first check, or its first in a long time, goes no further back than this for each stream there is. */
const WINDOW_LEDGERS = 720;
const ROUND_MS = 15_000;
/** With many streams each takes its turn at this pace, so that requests do not grow with their number. */
const SLOW_TURN_MS = 30_000;
const SHORTEST_TURN_MS = 4000;
const FEW_STREAMS = 10;
/** Some thirty times what a record costs, so that the check takes little from ingest however busy a stream is. */
const REST_MS_A_RECORD = 2;

/** A row is committed with its range, so only one in a covered range was lost. Any other was still on its way. */
function reportRepair({ log }: Context, stream: Stream, id: string, position: bigint): void {
  if (!holds(stream.covered, within(position))) return;
  const [field, what] = stream.kind === "wallet" ? ["deposit", "a deposit"] : ["event", "an event"];
  log.warn(
    { stream: stream.address, generation: stream.generation, [field]: id, repaired: String(position) },
    `recorded ${what} that a provider had left out`,
  );
}

/** Each of these two yields what no provider could speak for. */
async function* recheckWallet(context: Context, stream: Stream, span: Span): AsyncGenerator<Span> {
  const { db } = context;
  for await (const { differences, onChain, unchecked } of reconcileSpan(context, stream, span, {
    repair: true,
    urgency: "spare",
  })) {
    for (const { kind, deposit, isRepaired } of differences) {
      if (isRepaired && deposit) reportRepair(context, stream, deposit.id, deposit.operationId);
      if (kind === "extra" && deposit) await raiseNotOnChain(db, stream, deposit.id);
    }
    yield* unchecked;
    await pause(onChain.length * REST_MS_A_RECORD);
  }
}

async function* recheckContract(context: Context, stream: Stream, span: Span): AsyncGenerator<Span> {
  for await (const { jobs, records, unavailable, quiet, hasMore } of reread(context, stream, span, "spare")) {
    for (const job of jobs)
      for (const { id, position } of (await runJob(context, job))?.fresh ?? [])
        reportRepair(context, stream, id, position);
    yield unavailable;
    if (!hasMore) yield { after: quiet.through, through: span.through };
    await pause(records.length * REST_MS_A_RECORD);
  }
}

/** Reads the recent past of the stream whose turn it is, and returns how long to rest. */
export async function recheckNextStream(context: Context): Promise<number> {
  const { db, log } = context;
  const { tipLedger, dispute } = await requireInstallation(db);
  const streams = await activeStreams(db);
  const turnMs =
    streams.length > FEW_STREAMS
      ? SLOW_TURN_MS
      : Math.max(SHORTEST_TURN_MS, ROUND_MS / Math.max(1, streams.length));
  // One that is still catching up needs the requests itself.
  const [stream] = streams
    .filter((each) => !each.backlogSince && cursorLedgerOf(each) >= (tipLedger ?? 0) - OVERLAP_LEDGERS)
    .sort((a, b) => a.recheckedAt.getTime() - b.recheckedAt.getTime());
  if (!stream || dispute || Date.now() - stream.recheckedAt.getTime() < ROUND_MS / 2) return turnMs;

  const cursor = cursorLedgerOf(stream);
  const from = Math.max(
    Math.min(stream.recheckedThrough ?? 0, cursor) - OVERLAP_LEDGERS,
    cursor - WINDOW_LEDGERS * streams.length,
  );
  const span = { after: later(stream.start, ledgerEnd(Math.max(0, from))), through: ledgerEnd(cursor) };
  await markRechecked(db, stream, stream.recheckedThrough);
  const recheck = stream.kind === "wallet" ? recheckWallet : recheckContract;
  let checked = cursor;
  for await (const unchecked of recheck(context, stream, span)) {
    // Recent ledgers that no provider has will probably be back. Older ones have been pruned for good.
    if (isEmpty(unchecked) || lastWholeLedger(unchecked.through) <= cursor - WINDOW_LEDGERS) continue;
    checked = Math.min(checked, Math.max(stream.recheckedThrough ?? 0, lastWholeLedger(unchecked.after)));
  }
  await markRechecked(db, stream, checked);
  log.debug({ stream: stream.address, ...ledgersOf(span) }, "read again");
  return turnMs;
}
