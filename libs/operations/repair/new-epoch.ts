import { z } from "zod";
import { max, min, OPEN_END, type Span, without } from "../../domain/ranges/spans.ts";
import { lastWholeLedger, ledgerEnd } from "../../domain/stellar/toid.ts";
import { TRUSTED } from "../../domain/trust/trust.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import { clearOvertakenAlarms } from "../../store/deposits/alarms.ts";
import { dropCheckpointsAfter } from "../../store/history/checkpoints.ts";
import { lockInstallation, updateInstallation } from "../../store/history/installation.ts";
import { allStreams, restartStream } from "../../store/streams/streams.ts";
import { clearFold } from "../../store/trades/fold.ts";
import type { Operator } from "../context.ts";
import { resolveStart, startLedger } from "../wallets/streams.ts";

export const epochRequest = z.strictObject({ start_ledger: startLedger.optional() });

/** Starts every stream over on a network that has been reset. What was recorded stays, under the old epoch. */
export async function startEpoch(
  { context, actor }: Operator,
  request: z.output<typeof epochRequest>,
): Promise<{ epoch: number; streams: { stream: string; start_ledger: number }[] }> {
  const kinds = [...new Set((await allStreams(context.db)).map(({ kind }) => kind))];
  const starts = new Map(
    await Promise.all(
      kinds.map(
        async (kind) =>
          [kind, await resolveStart(context.pool, kind, request.start_ledger ?? "earliest")] as const,
      ),
    ),
  );
  return context.changeStreams(async (tx) => {
    const { epoch: ended, trust } = await lockInstallation(tx);
    if (trust.state !== "halted")
      throw new Refusal("conflict", "Nothing is halted, so there is no sign of a reset.");
    const epoch = ended + 1;
    const streams = [];
    for (const stream of await allStreams(tx)) {
      // History that both chains share, from before a stream's start, may have been credited by an earlier system.
      const floor = request.start_ledger || !trust.after ? 0n : min(stream.start, ledgerEnd(trust.after));
      const start = max(floor, starts.get(stream.kind) ?? stream.start);
      const replaced = { after: ledgerEnd(trust.after), through: OPEN_END };
      const shared = (spans: Span[]): Span[] => spans.flatMap((span) => without(span, [replaced]));
      await restartStream(tx, stream.id, {
        epoch,
        start,
        beforeStart: shared(stream.beforeStart),
        settledByHand: shared(stream.settledByHand),
      });
      if (stream.kind === "contract") await clearFold(tx, stream);
      streams.push({ stream: stream.address, start_ledger: lastWholeLedger(start) + 1 });
    }
    await dropCheckpointsAfter(tx, 0);
    await updateInstallation(tx, {
      epoch,
      trust: TRUSTED,
      idleThrough: 0n,
      idleQuietThrough: 0n,
      tipLedger: null,
      restoredThroughLedger: null,
    });
    await clearOvertakenAlarms(tx);
    await audit(tx, actor, "history.new_epoch", "history", { epoch, ...request });
    return { epoch, streams };
  });
}
