import type { Context } from "../runtime/context.ts";
import type { Logger } from "../runtime/logger.ts";
import { ledgerEnd } from "../stellar/toid.ts";
import { clearOvertakenAlarms } from "../store/alarms.ts";
import { audit } from "../store/audit.ts";
import { DEEPEST_REWIND, dropCheckpointsAfter, newestCheckpoint } from "../store/checkpoints.ts";
import type { Transaction } from "../store/database.ts";
import { resolveDeadLettersAfter } from "../store/dead-letters.ts";
import { unfoldAfter } from "../store/fold.ts";
import { lockInstallation, updateInstallation } from "../store/installation.ts";
import { rewindStreams } from "../store/progress.ts";
import type { Checkpoint } from "../store/schema/history.ts";
import { haltStreams } from "../store/streams.ts";
import { unplaceDepositsAfter } from "../store/unsettled-deposits.ts";

/** False if a second verifier has acted on the same evidence, or a dispute has opened since. */
async function stillStands(tx: Transaction, newest: Checkpoint): Promise<boolean> {
  const { dispute, haltReason } = await lockInstallation(tx);
  return !dispute && !haltReason && (await newestCheckpoint(tx, newest.sequence))?.hash === newest.hash;
}

/**
 * Has everything after a ledger read again. Its deposits give up their positions and keep their
 * status: each is then either found again or, on evidence of its own, reversed. Returns how many there are.
 */
export async function readAgainAfter(tx: Transaction, ledger: number): Promise<number> {
  const position = ledgerEnd(Math.max(0, ledger));
  // First, so that every job either has committed and is undone below, or rolls back.
  const streams = await rewindStreams(tx, position);
  const deposits = await unplaceDepositsAfter(tx, position);
  for (const stream of streams) if (stream.kind === "contract") await unfoldAfter(tx, stream, position);
  await resolveDeadLettersAfter(tx, position);
  await clearOvertakenAlarms(tx);
  return deposits;
}

/** Hashes stand through `shared`, and what was read under them through `trusted`. */
export async function rewind(
  tx: Transaction,
  log: Logger,
  newest: Checkpoint,
  shared: number,
  providers: string[],
  trusted = shared,
): Promise<void> {
  if (!(await stillStands(tx, newest))) return;
  await dropCheckpointsAfter(tx, shared);
  const deposits = await readAgainAfter(tx, Math.min(shared, trusted));
  const detail = { from_ledger: shared + 1, to_ledger: newest.sequence, providers, deposits };
  await audit(tx, "landfall", "history.rewind", "history", detail);
  log.error(detail, "recent history has changed, and is being read again");
}

export async function halt(
  tx: Transaction,
  log: Logger,
  newest: Checkpoint,
  shared: number,
  evidence: string,
): Promise<void> {
  if (!(await stillStands(tx, newest))) return;
  const haltReason = `${evidence}, as after a network reset. If it was one, run \`landfall new-epoch\`.`;
  await updateInstallation(tx, { haltReason, sharedThroughLedger: shared || null });
  await haltStreams(tx, haltReason);
  await audit(tx, "landfall", "history.halt", "history", { evidence });
  log.error(`Halted. ${haltReason}`);
}

/** The stored history has come back, so it was the provider that was wrong. */
export function liftHalt(context: Context, newest: Checkpoint): Promise<void> {
  return context.changeStreams(async (tx) => {
    if (!(await lockInstallation(tx)).haltReason) return;
    await updateInstallation(tx, { haltReason: null, sharedThroughLedger: null });
    await haltStreams(tx, null);
    // Some of what it showed may have been read before the halt.
    await readAgainAfter(tx, newest.sequence - DEEPEST_REWIND);
    await audit(tx, "landfall", "history.resume", "history");
    context.log.warn("the providers show the stored history again, so the halt is lifted");
  });
}
