import {
  EVERY_CHECKPOINT,
  MAX_REWIND_LEDGERS,
  newestCheckpoint,
  selectCheckpoints,
} from "../../store/history/checkpoints.ts";
import {
  lockInstallation,
  requireInstallation,
  updateInstallation,
} from "../../store/history/installation.ts";
import type { Checkpoint } from "../../store/schema/history.ts";
import type { Dispute } from "../../store/schema/streams.ts";
import type { PipelineContext } from "../context.ts";
import { ignoreProviderError, type TrackedSource } from "../fetch/tracked-source.ts";
import { dropDispute, endDispute, openDispute, partiesAgree } from "./dispute.ts";
import { type Opinion, opinionOf } from "./opinion.ts";
import { halt, liftHalt, rereadPoints, rewind } from "./rewind.ts";

/** The stored history stands up to a ledger, by the word of these providers and against that of none. */
export interface Upheld {
  through: number;
  witnesses: TrackedSource[];
}

type Stance = Opinion & { member: TrackedSource };
type Accusation = Exclude<Stance, { kind: "agrees" }>;

const isShallow = (accusation: Accusation, newest: Checkpoint): boolean =>
  accusation.kind === "differs" &&
  accusation.shared !== undefined &&
  newest.sequence - accusation.differs < MAX_REWIND_LEDGERS;

/** A low tip counts for nothing beside an accuser that shares the stored history above it. */
function accusationsAmong(stances: Stance[]): Accusation[] {
  const all = stances.filter((stance) => stance.kind !== "agrees");
  return all.filter(
    (each) => each.kind === "differs" || all.every(({ shared = 0 }) => shared <= each.latest),
  );
}

async function actOn(
  context: PipelineContext,
  accusations: Accusation[],
  stances: Stance[],
  newest: Checkpoint,
  settled: Dispute | undefined,
): Promise<void> {
  const { db, pool, log } = context;
  const shared = Math.min(...accusations.map((accusation) => accusation.shared ?? 0));
  const accusers = accusations.map(({ member }) => member.name);
  // The provider that gave the hash must take it back itself. While it is away, another's word is only a dispute.
  const isAbsent =
    !accusers.includes(newest.provider) && pool.members.some(({ name }) => name === newest.provider);
  const forks = accusations.flatMap((accusation) => (accusation.kind === "differs" ? accusation : []));
  const differs = Math.min(...forks.map((fork) => fork.differs));
  // One accuser can stand by a hash that another denies.
  const defenders = stances
    .filter((stance) =>
      stance.kind === "agrees" ? stance.through > shared : (stance.shared ?? 0) >= differs,
    )
    .map(({ member }) => member.name);

  if (defenders.length > 0 || isAbsent) {
    const providers = [
      ...defenders,
      ...(isAbsent ? [newest.provider] : []),
      ...forks.map(({ member }) => member.name),
    ];
    // One whose tip is merely low is never read from, and needs no more than that.
    if (forks.length > 0) await openDispute(db, log, { ledger: differs, after: shared, providers });
    return;
  }
  const trusted = Math.min(shared, settled?.after ?? shared);
  const who = accusers.join(" and ");
  const evidence =
    forks.length < accusations.length
      ? `The tip of ${who} has fallen far below ledger ${newest.sequence}`
      : `The history of ${who} differs from ledger ${differs} or earlier`;
  const points =
    accusations.every((each) => isShallow(each, newest)) && (await rereadPoints(context, trusted));
  await context.changeStreams(async (tx) => {
    const { dispute, haltReason, sharedThroughLedger } = await lockInstallation(tx);
    // A second verifier may have acted on the same evidence.
    if ((await newestCheckpoint(tx, newest.sequence))?.hash !== newest.hash) return;
    // In one transaction, so that no job from the losing side commits between the two.
    if (dispute && !(settled && (await endDispute(tx, settled)))) return;
    if (haltReason)
      await updateInstallation(tx, {
        sharedThroughLedger: Math.min(trusted, sharedThroughLedger ?? 0) || null,
      });
    else if (points) await rewind(tx, log, newest, shared, accusers, points);
    else await halt(tx, log, trusted, evidence);
  });
}

/** Holds the stored ledger hashes against every provider, and rewinds, halts or opens a dispute if they differ. */
export async function checkHistory(context: PipelineContext): Promise<Upheld | undefined> {
  const { db, pool } = context;
  const before = await requireInstallation(db);
  if (before.isCheckWanted) await updateInstallation(db, { isCheckWanted: false });
  const settled = before.dispute && (await partiesAgree(pool, before.dispute)) ? before.dispute : undefined;
  const newest = await newestCheckpoint(db);
  if (!newest) return settled && dropDispute(context, settled).then(() => undefined);

  const older = (): Promise<Checkpoint[]> => selectCheckpoints(db, EVERY_CHECKPOINT, newest.sequence);
  const ask = async (member: TrackedSource): Promise<Stance | undefined> => {
    const opinion = await opinionOf(member, newest, older).catch(ignoreProviderError);
    return opinion && { ...opinion, member };
  };
  // One that has failed may hang, so it is waited for only if no other is left.
  const working = await pool.candidates();
  const stances = (
    await Promise.all(pool.members.filter((member) => !member.fault || working.includes(member)).map(ask))
  ).flatMap((stance) => stance ?? []);
  const accusations = accusationsAmong(stances);
  const wasStoredRight =
    accusations.every(({ kind }) => kind !== "differs") && accusations.length < stances.length;
  if (settled && wasStoredRight) await dropDispute(context, settled);
  if (accusations.length > 0) await actOn(context, accusations, stances, newest, settled);

  const { dispute, haltReason, sharedThroughLedger } = await requireInstallation(db);
  const agreeing = stances.filter((stance) => stance.kind === "agrees");
  const through = Math.max(0, ...agreeing.map((stance) => stance.through));
  // A shallow change must not keep a halt in place: the next check rewinds for it.
  const isBack =
    accusations.length > 0
      ? accusations.every((accusation) => isShallow(accusation, newest))
      : through === newest.sequence;
  if (haltReason && isBack) await liftHalt(context, sharedThroughLedger);
  if (haltReason || through === 0 || (!dispute && accusations.some(({ kind }) => kind === "differs")))
    return undefined;
  if (dispute) return { through: Math.min(through, dispute.after), witnesses: [] };
  return {
    through,
    witnesses: agreeing.filter((stance) => stance.through === newest.sequence).map(({ member }) => member),
  };
}
