import { z } from "zod";
import type { StreamKind } from "../../domain/ranges/kind.ts";
import { union } from "../../domain/ranges/spans.ts";
import { ledgerEnd } from "../../domain/stellar/toid.ts";
import type { Head } from "../../pipeline/fetch/client/source.ts";
import type { SourcePool } from "../../pipeline/fetch/source-pool.ts";
import { ledger } from "../../platform/input/fields.ts";
import { Refusal, refuseField } from "../../platform/input/refusal.ts";
import type { Transaction } from "../../store/db/database.ts";
import { hasDepositsAfter } from "../../store/deposits/deposits.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { renewGeneration, updateStream } from "../../store/streams/streams.ts";

export const CURRENT_WITHIN_MS = 60_000;
const MAX_LEDGERS_BEHIND = 5;
/** About a week. Further ahead is a typo, which would skip every payment in silence. */
const MAX_LEDGERS_AHEAD = 120_960;

export const startLedger = z
  .union([ledger, z.enum(["now", "earliest"])], 'must be a ledger number, "earliest" or "now"')
  .describe('The first ledger to read, "earliest" that a provider has, or "now"');

/** The network's newest ledger, if any provider is current enough to know it. */
export function currentTip(heads: Head[]): number | undefined {
  const isCurrent = (head: Head): boolean =>
    Date.now() - head.latestClosedAt.getTime() <= CURRENT_WITHIN_MS && head.behindBy <= MAX_LEDGERS_BEHIND;
  return heads.some(isCurrent) ? Math.max(...heads.map(({ latest }) => latest)) : undefined;
}

/** The position right after which a stream begins. */
export async function resolveStart(
  pool: SourcePool,
  kind: StreamKind,
  start: z.output<typeof startLedger>,
): Promise<bigint> {
  if (pool.providers.length > 0 && pool.serving(kind).length === 0)
    throw new Refusal("unavailable", pool.describeFaults(kind));
  if (typeof start === "number") {
    const isFarAhead = (): boolean => start > (pool.tip ?? 0) + MAX_LEDGERS_AHEAD || pool.tip === undefined;
    if (isFarAhead()) await pool.freshHeads(kind).catch(() => {});
    if (isFarAhead() && pool.tip)
      throw refuseField("start_ledger", `is over a week past the newest ledger, ${pool.tip}`);
    return ledgerEnd(start - 1);
  }
  const heads = await pool.freshHeads(kind);
  if (start === "earliest") return ledgerEnd(Math.max(1, Math.min(...heads.map(({ oldest }) => oldest))) - 1);
  // A lagging provider's "now" is the past, and payments that an earlier system credited would be credited again.
  const tip = currentTip(heads);
  if (tip !== undefined) return ledgerEnd(tip);
  throw refuseField(
    "start_ledger",
    'cannot be "now", because no provider is current. Retry, or give a ledger',
    "unavailable",
  );
}

/** The stream must be locked. */
export async function changeStream(
  tx: Transaction,
  stream: Stream,
  { start = stream.start, ...changes }: Partial<Pick<Stream, "start" | "paused" | "beforeStart">>,
): Promise<void> {
  if (start > stream.start) {
    const hasRead = union(stream.covered, stream.gaps, stream.quiet).some(
      ({ through }) => through > stream.start,
    );
    if (hasRead || (await hasDepositsAfter(tx, stream, stream.start)))
      throw refuseField(
        "start_ledger",
        "cannot move later once reading has begun, since that would skip history",
      );
    // A job under way may hold deposits from before the new start.
    await renewGeneration(tx, stream.id);
  }
  await updateStream(tx, stream.id, { start, ...changes });
}
