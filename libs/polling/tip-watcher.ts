import type { Logger } from "../runtime/logger.ts";
import { Loop } from "../runtime/loop.ts";
import type { StreamKind } from "../sources/source.ts";
import type { SourcePool } from "../sources/source-pool.ts";

const LEDGER_INTERVAL_MS = 5000;
const OVERDUE_WAIT_MS = 1000;

/** Asks for the newest ledger when the next one is due, or at a fixed interval, and reports each new one. */
export function watchTip(
  pool: SourcePool,
  kindsInUse: () => StreamKind[],
  fixedIntervalMs: number | undefined,
  log: Logger,
  onLedger: (ledger: number) => Promise<void>,
): Loop {
  let tip = 0;
  return new Loop("watching the tip", log, async () => {
    const choices = await Promise.all([undefined, ...kindsInUse()].map((kind) => pool.choose(kind)));
    const heads = await Promise.all(
      choices.map((choice) => choice?.member.refreshHead().catch(() => undefined)),
    );
    const latest = Math.max(0, ...heads.map((head) => head?.latest ?? 0));
    if (latest === 0 || latest === tip) return fixedIntervalMs ?? OVERDUE_WAIT_MS;
    await onLedger(latest);
    tip = latest;
    return fixedIntervalMs ?? LEDGER_INTERVAL_MS - OVERDUE_WAIT_MS / 2;
  });
}
