import { recordWrites } from "../libs/operations/repair/restored.ts";
import { type Closable, every } from "../libs/platform/loop/loop.ts";
import { beat, HEARTBEAT_INTERVAL_MS } from "../libs/store/history/heartbeats.ts";
import type { ProcessContext } from "./context.ts";

const RESTORE_CHECK_INTERVAL_MS = 5000;

/** Tells the other processes that this one is alive and what it finds wrong, and notices if the database goes back. */
export function startHeartbeat(context: ProcessContext, services: string[]): Closable[] {
  const { db, log, instance, findings } = context;
  const loop = every(HEARTBEAT_INTERVAL_MS, "the heartbeat", log, () =>
    beat(db, services, instance, findings.all),
  );
  findings.onChange = () => loop.wake();
  return [loop, every(RESTORE_CHECK_INTERVAL_MS, "checking for a restore", log, () => recordWrites(context))];
}
