import { isDeepStrictEqual } from "node:util";
import type { Logger } from "../../platform/log/logger.ts";
import { audit } from "../../store/access/audit.ts";
import { type Database, inTransaction, type Transaction } from "../../store/db/database.ts";
import { lockInstallation, updateInstallation } from "../../store/history/installation.ts";
import type { Dispute } from "../../store/schema/streams.ts";
import type { PipelineContext } from "../context.ts";
import type { SourcePool } from "../fetch/source-pool.ts";
import { ignoreProviderError } from "../fetch/tracked-source.ts";
import { describeDispute } from "./describe-dispute.ts";
import { readAgainAfter, rereadPoints } from "./rewind.ts";

/** Opens a dispute, or widens the one that is open. */
export function openDispute(db: Database, log: Logger, found: Dispute): Promise<void> {
  return inTransaction(db, async (tx) => {
    const { dispute: open } = await lockInstallation(tx);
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
    parties.map(async (party) => (await party.refreshHead().catch(ignoreProviderError))?.latest ?? 0),
  );
  const common = Math.min(...tips);
  // After a reset that has reached them all, their chains are shorter than the disputed one.
  if (common === 0 || (common < dispute.ledger && Math.max(...tips) >= dispute.ledger)) return false;
  const ledgers = await Promise.all(parties.map((party) => party.ledger(common).catch(ignoreProviderError)));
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
export async function dropDispute(context: PipelineContext, settled: Dispute): Promise<void> {
  const points = await rereadPoints(context, settled.after);
  await context.changeStreams(async (tx) => {
    if (await endDispute(tx, settled)) await readAgainAfter(tx, points);
  });
}
