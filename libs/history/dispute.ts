import type { Logger } from "../runtime/logger.ts";
import type { SourcePool } from "../sources/source-pool.ts";
import { unanswered } from "../sources/tracked-source.ts";
import { audit } from "../store/audit.ts";
import { type Database, inTransaction } from "../store/database.ts";
import { lockInstallation, updateInstallation } from "../store/installation.ts";
import type { Dispute } from "../store/schema/streams.ts";

export const describeDispute = ({ ledger, after, providers }: Dispute): string =>
  `${providers.join(" and ")} disagree on the hash of ledger ${ledger}. Nothing after ledger ${after} is credited or reversed until they agree, or the wrong one is removed from the settings`;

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

/** Ends a dispute once every party that is still configured shows the same hash. Silence settles nothing. */
export async function settleDispute(db: Database, pool: SourcePool, dispute: Dispute): Promise<void> {
  const parties = pool.members.filter(({ name }) => dispute.providers.includes(name));
  if (parties.length > 1) {
    const heads = await Promise.all(parties.map((party) => party.refreshHead().catch(unanswered)));
    const common = Math.min(...heads.map((head) => head?.latest ?? 0));
    // After a reset that has reached them all, their chains are shorter than the disputed one.
    if (
      common === 0 ||
      (common < dispute.ledger && heads.some((head) => (head?.latest ?? 0) >= dispute.ledger))
    )
      return;
    const ledgers = await Promise.all(parties.map((party) => party.ledger(common).catch(unanswered)));
    if (ledgers.some((ledger) => !ledger || ledger.hash !== ledgers[0]?.hash)) return;
  }
  await inTransaction(db, async (tx) => {
    if ((await lockInstallation(tx)).dispute?.providers.length !== dispute.providers.length) return;
    await updateInstallation(tx, { dispute: null });
    await audit(tx, "landfall", "history.agree", "history", dispute);
  });
}
