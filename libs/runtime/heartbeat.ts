import { beat, HEARTBEAT_INTERVAL_MS } from "../store/heartbeats.ts";
import type { Context } from "./context.ts";
import { type Closable, every } from "./loop.ts";

/** Tells the other processes that this one is alive, and what it finds wrong. */
export function startHeartbeat({ db, log, instance, findings }: Context, services: string[]): Closable[] {
  const loop = every(HEARTBEAT_INTERVAL_MS, "the heartbeat", log, () =>
    beat(db, services, instance, findings.all),
  );
  findings.onChange = () => loop.wake();
  return [loop];
}
