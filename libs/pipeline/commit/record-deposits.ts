import { type AttributedArrival, type Deposit, isCreditable } from "../../domain/deposits/deposit.ts";
import { announceStatus } from "../../domain/deposits/events.ts";
import { differenceBetween } from "../../domain/deposits/identity.ts";
import type { NewEvent } from "../../domain/events/event.ts";
import { compareWithStored, type Sameness } from "../../domain/ranges/compare.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import { spanOf } from "../../platform/queues/jobs.ts";
import { depositFromWire } from "../../platform/queues/wire.ts";
import { audit } from "../../store/access/audit.ts";
import type { Transaction } from "../../store/db/database.ts";
import {
  conflictingDeposits,
  insertDeposits,
  lockDeposit,
  updateDeposit,
} from "../../store/deposits/deposits.ts";
import { requireInstallation } from "../../store/history/installation.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { holdDeposits } from "./hold-deposits.ts";
import { conflictLetters, type Recorder } from "./recorder.ts";

const SAME_DEPOSIT: Sameness<AttributedArrival> = {
  positionOf: ({ operationId, rank, asset }) => `${operationId} ${rank} ${asset}`,
  differenceBetween,
};

const located = ({ id, operationId }: AttributedArrival): { id: string; position: bigint } => ({
  id,
  position: operationId,
});

/** The same payment, found where changed history has put it. Whose it is stays as it was. */
async function placeAgain(
  tx: Transaction,
  stream: Stream,
  provider: string,
  seen: Deposit & { raw: string },
): Promise<NewEvent[]> {
  const stored = await lockDeposit(tx, seen.id);
  if (!stored) return [];
  const { operationId, outerTxHash, ledgerClosedAt } = seen;
  const status = stored.status === "reversed" ? seen.status : stored.status;
  // While no credit stood, someone may have settled it by hand.
  const isHeld =
    seen.quarantineReason === "possibly_settled" && !isCreditable(stored) && !stored.quarantineReason;
  const quarantineReason = isHeld ? seen.quarantineReason : stored.quarantineReason;
  const possiblySettled = stored.possiblySettled || isHeld;
  const deposit = {
    ...stored,
    operationId,
    outerTxHash,
    ledgerClosedAt,
    status,
    quarantineReason,
    possiblySettled,
  };
  const credited = stored.credited || isCreditable(deposit);
  await updateDeposit(tx, seen.id, {
    operationId,
    outerTxHash,
    ledgerClosedAt,
    status,
    credited,
    quarantineReason,
    epoch: stream.epoch,
    placed: true,
    provider,
    raw: seen.raw,
  });
  const detail = { from: String(stored.operationId), to: String(operationId) };
  if (status !== stored.status) await audit(tx, "landfall", "deposit.reinstate", seen.id, detail);
  else if (operationId !== stored.operationId) await audit(tx, "landfall", "deposit.move", seen.id, detail);
  return status === stored.status ? [] : announceStatus(deposit, stream.id, stored.credited);
}

export const recordDeposits: Recorder = async (tx, stream, job, { isRereading, confirmationDepth }) => {
  const installation = await requireInstallation(tx);
  const trustedThrough =
    confirmationDepth > 0 ? 0 : (installation.dispute?.after ?? Number.POSITIVE_INFINITY);
  const seen = job.deposits.map((wire) => depositFromWire(wire, stream.address, "confirmed"));
  for (const deposit of seen) if (ledgerOf(deposit.operationId) > trustedThrough) deposit.status = "pending";

  const stored = isRereading
    ? await conflictingDeposits(
        tx,
        stream,
        spanOf(job),
        seen.map(({ id }) => id),
      )
    : [];
  const placed = stored.filter((deposit) => deposit.placed && deposit.epoch === stream.epoch);
  const { fresh, returned, conflicts } = isRereading
    ? compareWithStored(seen, stored, placed, SAME_DEPOSIT)
    : { fresh: seen, returned: [], conflicts: [] };
  await holdDeposits(tx, stream, installation, fresh, returned);
  await insertDeposits(tx, stream, job.provider, fresh);
  const events = fresh.flatMap((deposit) => announceStatus(deposit, stream.id, false));
  for (const deposit of returned) events.push(...(await placeAgain(tx, stream, job.provider, deposit)));
  return {
    seen: seen.map(located),
    fresh: [...fresh, ...returned].map(located),
    conflicts: conflictLetters(conflicts, ({ operationId }) => operationId),
    events,
  };
};
