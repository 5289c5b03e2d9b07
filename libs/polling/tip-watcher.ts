import type { Logger } from "../runtime/logger.ts";
import { Loop } from "../runtime/loop.ts";
import type { SourcePool } from "../sources/source-pool.ts";

const LEDGER_INTERVAL_MS = 5000;
const OVERDUE_WAIT_MS = 1000;

/** Asks for the newest ledger when the next one is due, or at a fixed interval, and reports each new one. */
export function watchTip(
  pool: SourcePool,
  fixedIntervalMs: number | undefined,
  log: Logger,
  onLedger: (ledger: number) => Promise<void>,
): Loop {
  let tip = 0;
  return new Loop("watching the tip", log, async () => {
    const head = await (await pool.choose())?.member.refreshHead().catch(() => undefined);
    if (!head || head.latest === tip) return fixedIntervalMs ?? OVERDUE_WAIT_MS;
    await onLedger(head.latest);
    tip = head.latest;
    return fixedIntervalMs ?? LEDGER_INTERVAL_MS - OVERDUE_WAIT_MS / 2;
  });
}
