import type { RestoreMark } from "../deposits/restore.ts";
import type { Operator } from "../runtime/context.ts";
import { audit } from "../store/audit.ts";
import { inTransaction } from "../store/database.ts";
import { updateInstallation } from "../store/installation.ts";
import { CURRENT_WITHIN_MS, currentTip } from "./streams.ts";

/** Marks everything quarantined up to now as possibly settled already. */
export async function declareRestored({ context, actor }: Operator): Promise<RestoreMark> {
  const tip = currentTip(await context.pool.freshHeads().catch(() => []));
  // The ledger is the exact line. The clock stands in for it when no provider is current, and covers earlier epochs.
  const mark = {
    restoredThroughLedger: tip ?? null,
    restoredThroughTime: new Date(Date.now() - (tip === undefined ? 0 : CURRENT_WITHIN_MS)),
  };
  await inTransaction(context.db, async (tx) => {
    await updateInstallation(tx, mark);
    await audit(tx, actor, "database.restored", "database", { ledger: tip });
  });
  return mark;
}
