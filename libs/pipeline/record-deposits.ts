import type { AttributedArrival } from "../deposits/deposit.ts";
import { announce } from "../deposits/events.ts";
import { differenceBetween } from "../deposits/identity.ts";
import { isPossiblySettled } from "../deposits/restore.ts";
import { spanOf } from "../queues/jobs.ts";
import { depositFromWire } from "../queues/wire.ts";
import { depositsInTheWay, insertDeposits } from "../store/deposits.ts";
import { requireInstallation } from "../store/installation.ts";
import { compareWithStored, type Sameness } from "../streams/compare.ts";
import { conflictLetters, type Recorder } from "./recorder.ts";

const SAME_DEPOSIT: Sameness<AttributedArrival> = {
  positionOf: ({ operationId, rank, asset }) => `${operationId} ${rank} ${asset}`,
  differenceBetween,
};

const located = ({ id, operationId }: AttributedArrival): { id: string; position: bigint } => ({
  id,
  position: operationId,
});

export const recordDeposits: Recorder = async (tx, stream, job, isRereading) => {
  const installation = await requireInstallation(tx);
  const seen = job.deposits.map((wire) => depositFromWire(wire, stream.address, "confirmed"));
  for (const deposit of seen) deposit.possiblySettled = isPossiblySettled(deposit, installation);

  const stored = isRereading
    ? await depositsInTheWay(
        tx,
        stream,
        spanOf(job),
        seen.map(({ id }) => id),
      )
    : [];
  const placed = stored.filter((deposit) => deposit.placed && deposit.epoch === stream.epoch);
  const { fresh, conflicts } = isRereading
    ? compareWithStored(seen, stored, placed, SAME_DEPOSIT)
    : { fresh: seen, conflicts: [] };
  await insertDeposits(tx, stream, job.provider, fresh);
  return {
    seen: seen.map(located),
    fresh: fresh.map(located),
    conflicts: conflictLetters(conflicts, ({ operationId }) => operationId),
    events: fresh.flatMap((deposit) => announce(deposit, stream.id)),
  };
};
