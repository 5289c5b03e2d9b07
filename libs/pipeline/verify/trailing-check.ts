// Every ledger is read three more times: at once, after 40 seconds and after ten minutes. So a provider that
// leaves a payment out for less than that is found out, and no record is fetched over and over.

import { cursorLedgerOf } from "../../domain/ranges/progress.ts";
import { contains, isEmpty, max, min, type Span, within } from "../../domain/ranges/spans.ts";
import { ledgerEnd } from "../../domain/stellar/toid.ts";
import { pause } from "../../platform/loop/loop.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { PipelineContext } from "../context.ts";
import { recheck } from "./recheck.ts";

const PASS_AGES_MS = [0, 40_000, 600_000];
/** A stream that is further behind needs the requests itself. */
const MAX_LAG_LEDGERS = 120;
/** About an hour. A first pass, or the first in a long time, goes no further back than this for each stream there is. */
const WINDOW_LEDGERS = 720;
const ROUND_MS = 15_000;
/** With many streams each takes its turn at a slow pace, so that requests do not grow with their number. */
const TURN_MS = { min: 4000, slow: 30_000 };
const FEW_STREAMS = 10;
/** Some thirty times what a record costs, so that the check takes little from ingest however busy a stream is. */
const PAUSE_MS_A_RECORD = 2;

/** Returns how far the pass has come. `isRecent` tells what no provider has now, but one may have again. */
async function runPass(
  context: PipelineContext,
  stream: Stream,
  span: Span,
  isRecent: (span: Span) => boolean,
): Promise<bigint> {
  const { store, log, clock } = context;
  const isWallet = stream.kind === "wallet";
  const { count, last } = isWallet ? await store.countPaymentsIn(stream, span) : { count: 0, last: null };
  // Horizon's pages cannot end at a ledger, so this would fetch the next record early. It is read with that one.
  if (isWallet && count === 0 && (await store.hasDepositsAfter(stream, span.through))) return span.after;
  const expected = isWallet ? Math.max(1, count) : undefined;
  let [reached, checked] = [span.after, span.through];
  for await (const step of recheck(context, stream, span, { mode: "repair", urgency: "spare", expected })) {
    for (const { id, position } of step.committed.flatMap((committed) => committed?.fresh ?? [])) {
      // A row is committed with its range, so only one in a covered range was lost. Any other was still on its way.
      if (!contains(stream.covered, within(position))) continue;
      const fields = { stream: stream.address, generation: stream.generation, repaired: String(position) };
      log.warn(
        { ...fields, [isWallet ? "deposit" : "event"]: id },
        `recorded ${isWallet ? "a deposit" : "an event"} that a provider had left out`,
      );
    }
    for (const { kind, deposit } of step.differences)
      if (kind === "extra" && deposit) await store.raiseNotOnChain(stream, deposit.id);
    // A deposit that was not listed is looked for again, so that its alarm ends if it comes back.
    const extras = step.differences.flatMap(({ kind, position }) =>
      kind === "extra" ? within(position) : [],
    );
    for (const { after } of [...step.unchecked, ...extras].filter(isRecent)) checked = min(checked, after);
    reached = step.through;
    await pause(
      step.jobs.flatMap(({ parts }) => parts[0]?.records ?? []).length * PAUSE_MS_A_RECORD,
      undefined,
      clock,
    );
    if (last !== null && reached >= last && step.differences.length === 0) break;
  }
  return min(reached, checked);
}

/** Checks the stream whose turn it is, and returns how long to wait for the next. */
export async function recheckNextStream(context: PipelineContext): Promise<number> {
  const { store, clock, log } = context;
  const { tipLedger, trust } = await store.requireInstallation();
  const streams = await store.activeStreams();
  const turnMs =
    streams.length > FEW_STREAMS
      ? TURN_MS.slow
      : Math.max(TURN_MS.min, ROUND_MS / Math.max(1, streams.length));
  const [stream] = streams
    .filter((each) => !each.backlogSince && cursorLedgerOf(each) >= (tipLedger ?? 0) - MAX_LAG_LEDGERS)
    .sort((a, b) => a.recheckedAt.getTime() - b.recheckedAt.getTime());
  if (!stream || trust.state !== "trusted" || clock.now() - stream.recheckedAt.getTime() < ROUND_MS / 2)
    return turnMs;

  // At once, so that a stream whose check fails does not keep the others from their turns.
  await store.markRechecked(stream, stream.rechecked);
  const cursor = cursorLedgerOf(stream);
  const back = (ledger: number, ledgers: number): bigint => ledgerEnd(Math.max(0, ledger - ledgers));
  const reached: bigint[] = [];
  for (const [pass, ageMs] of PASS_AGES_MS.entries()) {
    const ledger = Math.min(cursor, await store.ledgerTakenBefore(ageMs));
    const after = [
      stream.start,
      stream.rechecked[pass] ?? 0n,
      back(ledger, WINDOW_LEDGERS * streams.length),
    ].reduce(max);
    const span = { after, through: ledgerEnd(ledger) };
    const isRecent = ({ through }: Span): boolean => through > back(cursor, WINDOW_LEDGERS);
    reached.push(
      isEmpty(span) ? (stream.rechecked[pass] ?? 0n) : await runPass(context, stream, span, isRecent),
    );
  }
  await store.markRechecked(stream, reached);
  log.debug({ stream: stream.address, to_ledger: cursor }, "read again");
  return turnMs;
}
