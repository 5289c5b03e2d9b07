import { isDeepStrictEqual } from "node:util";
import { STREAM_KINDS, type StreamKind } from "../../domain/ranges/kind.ts";
import { ledgerEnd } from "../../domain/stellar/toid.ts";
import type { Verdict } from "../../domain/trust/judge.ts";
import {
  type Dispute,
  describeDispute,
  dispute,
  MAX_REWIND_LEDGERS,
  type Trust,
} from "../../domain/trust/trust.ts";
import type { Checkpoint } from "../../store/schema/history.ts";
import type { Queries } from "../../store/store.ts";
import type { PipelineContext } from "../context.ts";

const RECORDED_LATELY_MS = 3_600_000;

/** For each kind of stream, the ledger after which it is read again. */
type RereadPoints = Record<StreamKind, number>;

/**
 * The last shared hash, unless that is further back than providers can give: reading such history again
 * would only turn it into a gap. Deposits recorded lately are in doubt all the same.
 */
async function rereadPoints({ store, pool }: PipelineContext, shared: number): Promise<RereadPoints> {
  const stored = await store.allCheckpoints();
  const [newest, first] = [stored[0], stored.at(-1)];
  const recent = (newest?.sequence ?? 0) - MAX_REWIND_LEDGERS;
  if (!newest || !first || shared >= recent) return { wallet: shared, contract: shared };
  await pool.freshHeads();
  const pointFor = (kind: StreamKind): number => {
    const oldest = pool.oldest(kind) ?? recent;
    // A provider that prunes will have dropped a few more ledgers by the time that they are asked for.
    const margin = oldest > first.sequence ? MAX_REWIND_LEDGERS : 0;
    return Math.max(shared, Math.min(recent, oldest - 1 + margin));
  };
  const since = new Date(newest.takenAt.getTime() - RECORDED_LATELY_MS);
  const lately = await store.firstRecordedSince(since, shared, pointFor("wallet"));
  return { wallet: lately === undefined ? pointFor("wallet") : lately - 1, contract: pointFor("contract") };
}

/**
 * Deposits give up their positions and keep their status: each is then either found again or, on
 * evidence of its own, reversed. Returns how many there are.
 */
export async function readAgainAfter(tx: Queries, points: RereadPoints): Promise<number> {
  // First, so that every job either has committed and is undone below, or rolls back.
  await tx.lockAllStreams();
  for (const kind of STREAM_KINDS) {
    const position = ledgerEnd(points[kind]);
    const streams = await tx.rewindStreams(kind, position);
    if (kind === "contract") for (const stream of streams) await tx.unfoldAfter(stream, position);
    await tx.resolveDeadLettersAfter(kind, position);
  }
  const deposits = await tx.doubtDepositsAfter(ledgerEnd(points.wallet));
  await tx.clearOvertakenAlarms();
  return deposits;
}

/** Stores a new value of trust, and says so in the audit trail and the log. */
async function record({ log }: PipelineContext, tx: Queries, before: Trust, trust: Trust): Promise<void> {
  if (isDeepStrictEqual(before, trust)) return;
  await tx.updateInstallation({ trust });
  const note = (action: string, { state: _, ...detail }: Trust): Promise<void> =>
    tx.audit("landfall", action, "history", detail);
  if (trust.state === "disputed") {
    await note("history.dispute", trust);
    log.error({ providers: trust.providers }, describeDispute(trust));
  } else if (before.state === "disputed") await note("history.agree", before);
  if (trust.state === "halted" && before.state !== "halted") {
    await tx.renewAllGenerations();
    await note("history.halt", trust);
    log.error(`Halted. ${trust.reason}`);
  } else if (before.state === "halted" && trust.state !== "halted") {
    await note("history.resume", trust);
    log.warn("the providers show the stored history again, so the halt is lifted");
  }
}

const isStillStored = async (tx: Queries, checkpoint?: Checkpoint): Promise<boolean> =>
  !checkpoint || (await tx.newestCheckpoint(checkpoint.sequence))?.hash === checkpoint.hash;

/** Opens a dispute, or widens the one that is open, unless it is over a hash that has been dropped since. */
export const openDispute = (
  context: PipelineContext,
  found: Omit<Dispute, "state">,
  over?: Checkpoint,
): Promise<void> =>
  context.store.transaction(async (tx) => {
    const { trust } = await tx.lockInstallation();
    if (await isStillStored(tx, over)) await record(context, tx, trust, dispute(trust, found));
  });

/** In one transaction, so that no job from the losing side commits in between. It does nothing if what was judged has changed. */
export async function applyVerdict(
  context: PipelineContext,
  judged: Trust,
  newest: Checkpoint | undefined,
  verdict: Verdict,
): Promise<void> {
  const { trust, rereadAfter, rewind } = verdict;
  if (isDeepStrictEqual(judged, trust) && rereadAfter === undefined) return;
  const points = rereadAfter === undefined ? undefined : await rereadPoints(context, rereadAfter);
  await context.store.transaction(async (tx) => {
    const current = (await tx.lockInstallation()).trust;
    if (!isDeepStrictEqual(current, judged) || !(await isStillStored(tx, newest))) return;
    await record(context, tx, judged, trust);
    const deposits = points && (await readAgainAfter(tx, points));
    if (!rewind) return;
    await tx.dropCheckpointsAfter(rewind.to);
    const detail = {
      from_ledger: rewind.to + 1,
      to_ledger: newest?.sequence,
      providers: rewind.providers,
      deposits,
    };
    await tx.audit("landfall", "history.rewind", "history", detail);
    context.log.error(detail, "recent history has changed, and is being read again");
  });
  context.queues.wakePollers();
}
