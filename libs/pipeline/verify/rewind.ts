import { STREAM_KINDS, type StreamKind } from "../../domain/ranges/kind.ts";
import { ledgerEnd } from "../../domain/stellar/toid.ts";
import type { Logger } from "../../platform/log/logger.ts";
import { audit } from "../../store/access/audit.ts";
import type { Transaction } from "../../store/db/database.ts";
import { clearOvertakenAlarms } from "../../store/deposits/alarms.ts";
import { firstRecordedSince, unplaceDepositsAfter } from "../../store/deposits/unsettled-deposits.ts";
import {
  dropCheckpointsAfter,
  EVERY_CHECKPOINT,
  MAX_REWIND_LEDGERS,
  selectCheckpoints,
} from "../../store/history/checkpoints.ts";
import { lockInstallation, updateInstallation } from "../../store/history/installation.ts";
import type { Checkpoint } from "../../store/schema/history.ts";
import { resolveDeadLettersAfter } from "../../store/streams/dead-letters.ts";
import { rewindStreams } from "../../store/streams/progress.ts";
import { haltStreams, lockAllStreams } from "../../store/streams/streams.ts";
import { unfoldAfter } from "../../store/trades/fold.ts";
import type { PipelineContext } from "../context.ts";

const RECORDED_LATELY_MS = 3_600_000;

/** For each kind of stream, the ledger after which it is read again. */
export type RereadPoints = Record<StreamKind, number>;

/**
 * The last shared hash, unless that is further back than providers can give: reading such history again
 * would only turn it into a gap. Deposits recorded lately are in doubt all the same.
 */
export async function rereadPoints({ db, pool }: PipelineContext, shared: number): Promise<RereadPoints> {
  const stored = await selectCheckpoints(db, EVERY_CHECKPOINT);
  const [newest, first] = [stored[0], stored.at(-1)];
  const recent = (newest?.sequence ?? 0) - MAX_REWIND_LEDGERS;
  if (!newest || !first || shared >= recent) return { wallet: shared, contract: shared };
  await pool.freshHeads();
  const pointFor = (kind: StreamKind): number => {
    const oldest = pool.oldest(kind) ?? recent;
    // A provider that prunes will have dropped a few more ledgers by the time that they are asked for.
    const margin = oldest > first.sequence ? MAX_REWIND_LEDGERS : 0;
    return Math.max(shared, Math.min(recent, oldest - 1 + margin));
  };
  const since = new Date(newest.takenAt.getTime() - RECORDED_LATELY_MS);
  const lately = await firstRecordedSince(db, since, shared, pointFor("wallet"));
  return { wallet: lately === undefined ? pointFor("wallet") : lately - 1, contract: pointFor("contract") };
}

/**
 * Deposits give up their positions and keep their status: each is then either found again or, on
 * evidence of its own, reversed. Returns how many there are.
 */
export async function readAgainAfter(tx: Transaction, points: RereadPoints): Promise<number> {
  // First, so that every job either has committed and is undone below, or rolls back.
  await lockAllStreams(tx);
  for (const kind of STREAM_KINDS) {
    const position = ledgerEnd(points[kind]);
    const streams = await rewindStreams(tx, kind, position);
    if (kind === "contract") for (const stream of streams) await unfoldAfter(tx, stream, position);
    await resolveDeadLettersAfter(tx, kind, position);
  }
  const deposits = await unplaceDepositsAfter(tx, ledgerEnd(points.wallet));
  await clearOvertakenAlarms(tx);
  return deposits;
}

export async function rewind(
  tx: Transaction,
  log: Logger,
  newest: Checkpoint,
  shared: number,
  providers: string[],
  points: RereadPoints,
): Promise<void> {
  await dropCheckpointsAfter(tx, shared);
  const deposits = await readAgainAfter(tx, points);
  const detail = { from_ledger: shared + 1, to_ledger: newest.sequence, providers, deposits };
  await audit(tx, "landfall", "history.rewind", "history", detail);
  log.error(detail, "recent history has changed, and is being read again");
}

export async function halt(tx: Transaction, log: Logger, shared: number, evidence: string): Promise<void> {
  const haltReason = `${evidence}, as after a network reset. If it was one, run \`landfall new-epoch\`.`;
  await updateInstallation(tx, { haltReason, sharedThroughLedger: shared || null });
  await haltStreams(tx, haltReason);
  await audit(tx, "landfall", "history.halt", "history", { evidence });
  log.error(`Halted. ${haltReason}`);
}

/** The stored history has come back, so it was the provider that was wrong. Some of what it showed may have been read. */
export async function liftHalt(context: PipelineContext, shared: number | null): Promise<void> {
  const points = await rereadPoints(context, shared ?? 0);
  await context.changeStreams(async (tx) => {
    const { haltReason, sharedThroughLedger } = await lockInstallation(tx);
    if (!haltReason || sharedThroughLedger !== shared) return;
    await updateInstallation(tx, { haltReason: null, sharedThroughLedger: null });
    await haltStreams(tx, null);
    await readAgainAfter(tx, points);
    await audit(tx, "landfall", "history.resume", "history");
    context.log.warn("the providers show the stored history again, so the halt is lifted");
  });
}
