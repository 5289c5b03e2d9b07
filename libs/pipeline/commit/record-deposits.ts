import type { AttributedArrival } from "../../domain/deposits/deposit.ts";
import { differenceBetween } from "../../domain/deposits/identity.ts";
import { announceNew, transition } from "../../domain/deposits/transition.ts";
import type { NewEvent } from "../../domain/events/event.ts";
import { compareWithStored, type Sameness } from "../../domain/ranges/compare.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import { trustedThrough } from "../../domain/trust/trust.ts";
import { randomTag } from "../../platform/loop/clock.ts";
import { depositFromWire, unpackRaws } from "../../platform/queues/wire.ts";
import type { SeenDeposit } from "../../store/deposits/deposits.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { Queries } from "../../store/store.ts";
import { holdDeposits } from "./hold-deposits.ts";
import { conflictLetters, type Recorded, type Recorder } from "./recorder.ts";

const SAME_DEPOSIT: Sameness<AttributedArrival> = {
  positionOf: ({ operationId, rank, asset }) => `${operationId} ${rank} ${asset}`,
  differenceBetween,
};

const located = ({ id, operationId }: AttributedArrival): { id: string; position: bigint } => ({
  id,
  position: operationId,
});

async function findAgain(
  tx: Queries,
  stream: Stream,
  provider: string,
  seen: SeenDeposit,
  occasion: string,
): Promise<NewEvent[]> {
  const stored = await tx.lockDeposit(seen.id);
  // Another job with the same range may have found it while this one waited for the lock.
  if (!stored || (!stored.inDoubt && stored.epoch === stream.epoch)) return [];
  const { deposit, events } = transition(stored, { type: "find", seen, epoch: stream.epoch }, occasion);
  await tx.saveDeposits([{ ...deposit, provider, raw: seen.raw }]);
  const detail = { from: String(stored.operationId), to: String(deposit.operationId) };
  if (deposit.status !== stored.status) await tx.audit("landfall", "deposit.reinstate", seen.id, detail);
  else if (detail.from !== detail.to) await tx.audit("landfall", "deposit.move", seen.id, detail);
  return events;
}

export const recordDeposits: Recorder = async ({ settings, clock }, tx, job, parts) => {
  const [provider, raws] = [job.provider, unpackRaws(job.raws)];
  const installation = await tx.requireInstallation();
  const confirmedThrough = settings.CONFIRMATION_DEPTH > 0 ? 0 : trustedThrough(installation.trust);
  const dismissed = await tx.dismissedDeadLetters(parts.map(({ stream }) => stream.id));
  const compared = [];
  for (const recording of parts) {
    const { stream, part, span, isRereading } = recording;
    const seen = part.deposits.map((wire) => depositFromWire(wire, stream.address, raws));
    for (const deposit of seen)
      if (ledgerOf(deposit.operationId) > confirmedThrough) deposit.status = "pending";
    const stored = isRereading
      ? await tx.conflictingDeposits(
          stream,
          span,
          seen.map(({ id }) => id),
        )
      : [];
    const positioned = stored.filter(({ inDoubt, epoch }) => !inDoubt && epoch === stream.epoch);
    const { fresh, returned, conflicts } = isRereading
      ? compareWithStored(seen, stored, positioned, SAME_DEPOSIT)
      : { fresh: seen, returned: [], conflicts: [] };
    const letters = dismissed.filter(({ streamId }) => streamId === stream.id);
    await holdDeposits(tx, stream, installation, letters, fresh, returned);
    compared.push({ recording, stream, seen, fresh, returned, conflicts });
  }
  await tx.insertDeposits(
    provider,
    compared.flatMap(({ stream, fresh }) => fresh.map((deposit) => ({ stream, deposit }))),
  );

  const recorded: Recorded[] = [];
  for (const { recording, stream, seen, fresh, returned, conflicts } of compared) {
    const events = fresh.flatMap((deposit) => announceNew(deposit, stream.id));
    for (const deposit of returned)
      events.push(...(await findAgain(tx, stream, provider, deposit, randomTag(clock))));
    recorded.push({
      ...recording,
      seen: seen.map(located),
      fresh: [...fresh, ...returned].map(located),
      conflicts: conflictLetters(conflicts, ({ operationId }) => operationId),
      events,
    });
  }
  return recorded;
};
