import { isDeepStrictEqual } from "node:util";
import type { Context } from "../runtime/context.ts";
import type { Logger } from "../runtime/logger.ts";
import type { SourcePool } from "../sources/source-pool.ts";
import { unanswered } from "../sources/tracked-source.ts";
import { audit } from "../store/audit.ts";
import { newestCheckpoint } from "../store/checkpoints.ts";
import { type Database, inTransaction, type Transaction } from "../store/database.ts";
import { lockInstallation, updateInstallation } from "../store/installation.ts";
import type { Checkpoint } from "../store/schema/history.ts";
import type { Dispute } from "../store/schema/streams.ts";
import { describeDispute } from "./describe-dispute.ts";
import { readAgainAfter, rereadPoints } from "./rewind.ts";

/** Opens a dispute, or widens the one that is open. One `over` a hash that a rewind has since dropped is moot. */
export function openDispute(db: Database, log: Logger, found: Dispute, over?: Checkpoint): Promise<void> {
  return inTransaction(db, async (tx) => {
    const { dispute: open } = await lockInstallation(tx);
    if (over && (await newestCheckpoint(tx, over.sequence))?.hash !== over.hash) return;
    const dispute = {
      ledger: open?.ledger ?? found.ledger,
      after: Math.min(found.after, open?.after ?? found.after),
      providers: [...new Set([...(open?.providers ?? []), ...found.providers])],
    };
    if (open?.after === dispute.after && open.providers.length === dispute.providers.length) return;
    await updateInstallation(tx, { dispute });
    await audit(tx, "landfall", "history.dispute", "history", dispute);
    log.error({ providers: dispute.providers }, describeDispute(dispute));
  });
}

/** Whether every party that is still configured shows the same hash. Silence settles nothing. */
export async function partiesAgree(pool: SourcePool, dispute: Dispute): Promise<boolean> {
  const parties = pool.members.filter(({ name }) => dispute.providers.includes(name));
  if (parties.length <= 1) return true;
  const tips = await Promise.all(
    parties.map(async (party) => (await party.refreshHead().catch(unanswered))?.latest ?? 0),
  );
  const common = Math.min(...tips);
  // After a reset that has reached them all, their chains are shorter than the disputed one.
  if (common === 0 || (common < dispute.ledger && Math.max(...tips) >= dispute.ledger)) return false;
  const ledgers = await Promise.all(parties.map((party) => party.ledger(common).catch(unanswered)));
  return ledgers.every((ledger) => ledger && ledger.hash === ledgers[0]?.hash);
}

/** False if the dispute has widened since it was found settled, and so stays open. */
export async function endDispute(tx: Transaction, settled: Dispute): Promise<boolean> {
  if (!isDeepStrictEqual((await lockInstallation(tx)).dispute, settled)) return false;
  await updateInstallation(tx, { dispute: null });
  await audit(tx, "landfall", "history.agree", "history", settled);
  return true;
}

/** The stored hashes were right all along, but pages from the wrong side may have been read under them. */
export async function dropDispute(context: Context, settled: Dispute): Promise<void> {
  const points = await rereadPoints(context, settled.after);
  await context.changeStreams(async (tx) => {
    if (await endDispute(tx, settled)) await readAgainAfter(tx, points);
  });
}
