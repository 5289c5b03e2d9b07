// A database that goes back forgets decisions that are not on the chain. So a count in Postgres goes up
// after every act, and each process and Redis remember the highest that they saw. Postgres loses commits
// only from the end, so if the count is still there, every act before it is too.
import type { RestoreMark } from "../../domain/deposits/restore.ts";
import { withTimeout } from "../../platform/loop/loop.ts";
import { audit } from "../../store/access/audit.ts";
import { suspendTokens } from "../../store/access/tokens.ts";
import { inTransaction, type Transaction } from "../../store/db/database.ts";
import {
  countWrite,
  currentTimeline,
  insertRestore,
  readWriteState,
  type WriteMark,
  type WriteState,
} from "../../store/deposits/restores.ts";
import { lockInstallation, updateInstallation } from "../../store/history/installation.ts";
import type { Context, Operator } from "../context.ts";
import { CURRENT_WITHIN_MS, currentTip } from "../wallets/streams.ts";

const REDIS_TIMEOUT_MS = 1000;
const TIP_TIMEOUT_MS = 3000;

/** What one process has seen, and the key under which Redis keeps the same. */
type Seen = WriteMark & { key: string; hasCounted?: boolean };

/** By process. */
const seenBy = new Map<string, Seen>();

function remember(context: Context, { key, count, revokedAt, hasCounted }: Seen): Seen {
  const before = seenBy.get(context.instance);
  const seen = {
    key,
    hasCounted: hasCounted || before?.hasCounted,
    count: Math.max(count, before?.count ?? 0),
    revokedAt: Math.max(revokedAt, before?.revokedAt ?? 0),
  };
  seenBy.set(context.instance, seen);
  return seen;
}

/** Nothing may depend on Redis, so its failure or silence is no answer. */
async function askRedis<Result>(
  context: Context,
  ask: (redis: Context["queues"]["redis"]) => Promise<Result>,
): Promise<Result | undefined> {
  const redis = context.settings.REDIS_URL ? context.queues.redis : undefined;
  if (!redis || redis.status === "reconnecting") return undefined;
  return withTimeout(REDIS_TIMEOUT_MS, ask(redis)).catch(() => undefined);
}

/** Read before the database is, so that a sound database is never behind it. */
async function highestSeen(context: Context): Promise<Seen | undefined> {
  const uid = seenBy.has(context.instance) ? undefined : (await readWriteState(context.db))?.uid;
  const key = uid ? `landfall:${uid}:writes` : seenBy.get(context.instance)?.key;
  if (!key) return undefined;
  const [count, revokedAt] =
    (await askRedis(context, (redis) => redis.zmscore(key, "count", "revokedAt"))) ?? [];
  return remember(context, { key, count: Number(count ?? 0), revokedAt: Number(revokedAt ?? 0) });
}

function causeOfLoss(state: WriteState, seen: WriteMark, timeline: string | null): string | undefined {
  if (state.count < seen.count) return "Postgres has lost commits";
  return (state.timeline ?? timeline) !== (timeline ?? state.timeline)
    ? "Postgres has failed over or been recovered"
    : undefined;
}

/** The ledger is the exact line. The clock stands in for it when no provider is current, and covers earlier epochs. */
async function markForNow(context: Context): Promise<RestoreMark & { restoredThroughTime: Date }> {
  const heads = context.settings.STELLAR_NETWORK
    ? await withTimeout(TIP_TIMEOUT_MS, context.pool.freshHeads()).catch(() => [])
    : [];
  const tip = currentTip(heads ?? []);
  return {
    restoredThroughLedger: tip ?? null,
    restoredThroughTime: new Date(Date.now() - (tip === undefined ? 0 : CURRENT_WITHIN_MS)),
  };
}

export interface Restored extends RestoreMark {
  suspendedTokens: number;
}

/** `judge` runs under the lock, and returns nothing if another process has marked the same loss. */
async function markRestored(
  { context, actor }: Pick<Operator, "context" | "actor">,
  seen: number,
  timeline: string | null,
  judge: (tx: Transaction) => Promise<{ cause?: string; suspends: boolean } | undefined>,
): Promise<Restored> {
  const mark = await markForNow(context);
  return inTransaction(context.db, async (tx) => {
    const { epoch } = await lockInstallation(tx);
    const loss = await judge(tx);
    const suspendedTokens = loss?.suspends ? await suspendTokens(tx) : 0;
    if (loss) {
      const { cause } = loss;
      await updateInstallation(tx, mark);
      await insertRestore(tx, { ...mark, epoch, cause }, seen, timeline);
      const detail = { ledger: mark.restoredThroughLedger, cause, suspended_tokens: suspendedTokens };
      await audit(tx, actor, "database.restored", "database", detail);
      context.log.error(detail, "the database went back, so quarantined deposits may be settled already");
    }
    return { ...mark, suspendedTokens };
  });
}

/** Marks everything quarantined up to now as possibly settled already, and suspends the named tokens. */
export async function declareRestored(operator: Operator): Promise<Restored> {
  const { context } = operator;
  const [seen, timeline] = [await highestSeen(context), await currentTimeline(context.db)];
  return markRestored(operator, seen?.count ?? 0, timeline, async () => ({ suspends: true }));
}

/** Runs before every act. If the database has gone back, does what `declareRestored` does and returns true. */
export async function checkForRestore(context: Context): Promise<boolean> {
  const seen = await highestSeen(context);
  const [state, timeline] = await Promise.all([readWriteState(context.db), currentTimeline(context.db)]);
  if (!seen || !state || !causeOfLoss(state, seen, timeline)) return false;
  await markRestored({ context, actor: "landfall" }, seen.count, timeline, async (tx) => {
    const current = (await readWriteState(tx)) ?? state;
    const cause = causeOfLoss(current, seen, timeline);
    // A failover should not lock backends out, so tokens stay if it is known that no revocation was lost.
    // A Redis that is not ahead may have failed over too, and knows nothing.
    const knows = seen.hasCounted || seen.count > current.count;
    return cause ? { cause, suspends: !knows || seen.revokedAt > current.revokedAt } : undefined;
  });
  return true;
}

/** Runs after every act, and every few seconds for all other writes. */
export async function recordWrites(context: Context): Promise<void> {
  const seen = await highestSeen(context);
  if (!seen) return;
  const mark = await countWrite(context.db, seen.count, await currentTimeline(context.db));
  if (!mark) return void (await checkForRestore(context));
  remember(context, { key: seen.key, ...mark, hasCounted: true });
  await askRedis(context, (redis) =>
    redis.zadd(seen.key, "GT", mark.count, "count", mark.revokedAt, "revokedAt"),
  );
}
