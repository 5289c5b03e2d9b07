import type { StreamKind } from "../../domain/ranges/kind.ts";
import type { ProcessFindings } from "../../platform/findings/process-findings.ts";
import type { Logger } from "../../platform/log/logger.ts";
import { every, type Loop } from "../../platform/loop/loop.ts";
import type { Database } from "../../store/db/database.ts";
import { recordTip } from "../../store/history/installation.ts";
import { type SourcePool, STILL_MS } from "../fetch/source-pool.ts";
import { ignoreProviderError } from "../fetch/tracked-source.ts";

const HEAD_INTERVAL_MS = 10_000;
const ALERT_HEAD_INTERVAL_MS = 3000;
const TICK_MS = 1000;

/** Keeps every provider's head known, so that a takeover or a return needs no wait, and tells health what is wrong. */
export function watchProviders(
  { pool, db, log, findings }: { pool: SourcePool; db: Database; log: Logger; findings: ProcessFindings },
  kindsInUse: () => StreamKind[],
  onTick: () => void,
): Loop {
  let [recorded, recordedAt]: [number | undefined, number] = [undefined, 0];
  return every(TICK_MS, "watching the providers", log, async () => {
    const { members } = pool;
    const isStill =
      members.length > 1 && members.every(({ advancedAt }) => Date.now() - advancedAt > STILL_MS);
    for (const member of members) {
      const intervalMs = isStill || member.isTrailing ? ALERT_HEAD_INTERVAL_MS : HEAD_INTERVAL_MS;
      const isDue = member.head ? Date.now() - member.askedAt >= intervalMs : !member.isResting;
      // Not awaited, since it may hang.
      if (isDue) void member.refreshHead().catch(ignoreProviderError);
    }
    onTick();

    if (pool.tip && (pool.tip !== recorded || Date.now() - recordedAt >= HEAD_INTERVAL_MS / 2)) {
      [recorded, recordedAt] = [pool.tip, Date.now()];
      await recordTip(db, pool.tip);
    }
    const faults = members.flatMap(({ name, fault, head, isTrailing, source }) => {
      const objection =
        head &&
        kindsInUse()
          .map((kind) => source.objection(kind))
          .find(Boolean);
      const message = fault ?? objection ?? (isTrailing ? `${name} is behind the others` : undefined);
      return message
        ? { kind: "provider", degrades: false, subject: name, message: message.replace(`${name} `, "") }
        : [];
    });
    findings.report("providers", faults);
  });
}
