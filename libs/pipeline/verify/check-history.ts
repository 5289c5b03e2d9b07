import { judge, type Verdict } from "../../domain/trust/judge.ts";
import { type Dispute, TRUSTED } from "../../domain/trust/trust.ts";
import type { PipelineContext } from "../context.ts";
import { ignoreProviderError } from "../fetch/provider.ts";
import type { SourcePool } from "../fetch/source-pool.ts";
import { applyVerdict } from "./change-trust.ts";
import { silent, viewOf } from "./view.ts";

/** Whether every party that is still configured shows the same hash. Silence decides nothing. */
async function doPartiesAgree(pool: SourcePool, dispute: Dispute): Promise<boolean> {
  const parties = pool.providers.filter(({ name }) => dispute.providers.includes(name));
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

/** Compares the stored ledger hashes with every provider's, and carries out what `judge` makes of that. */
export async function checkHistory(context: PipelineContext): Promise<Verdict["verified"]> {
  const { store, pool } = context;
  const { trust } = await store.requireInstallation();
  const partiesAgree = trust.state === "disputed" && (await doPartiesAgree(pool, trust));
  const newest = await store.newestCheckpoint();
  pool.storedThrough = newest?.sequence ?? 0;
  let verdict: Verdict = partiesAgree ? { trust: TRUSTED, rereadAfter: trust.after } : { trust };
  if (newest) {
    // One that has failed may hang, so it is waited for only if no other is left.
    const working = await pool.candidates();
    const views = await Promise.all(
      pool.providers.map((each) =>
        each.fault && !working.includes(each) ? silent(each) : viewOf(store, each, newest),
      ),
    );
    verdict = judge(trust, { newest, views, partiesAgree });
  }
  await applyVerdict(context, trust, newest, verdict);
  return verdict.verified;
}
