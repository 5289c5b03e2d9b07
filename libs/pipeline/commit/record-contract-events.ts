import { isDeepStrictEqual } from "node:util";
import { compareWithStored, type Sameness } from "../../domain/ranges/compare.ts";
import { announceContractEvent } from "../../domain/trades/events.ts";
import type { SeenEvent } from "../../domain/trades/views.ts";
import { contractEventFromWire } from "../../platform/queues/wire.ts";
import type { Queries } from "../../store/store.ts";
import { conflictLetters, type Recorded, type Recorder, type Recording } from "./recorder.ts";

const SAME_EVENT: Sameness<SeenEvent> = {
  positionOf: ({ position, eventIndex }) => `${position} ${eventIndex}`,
  differenceBetween(stored, seen) {
    if (stored.id !== seen.id) return "its transaction";
    return isDeepStrictEqual([stored.topics, stored.value], [seen.topics, seen.value])
      ? undefined
      : "its topics or value";
  },
};

async function recordPart(tx: Queries, recording: Recording): Promise<Recorded> {
  const { stream, part, span, isRereading } = recording;
  const seen = part.events.map(contractEventFromWire);
  const found = isRereading
    ? await tx.conflictingContractEvents(
        stream,
        span,
        seen.map(({ id }) => id),
      )
    : [];
  // Neither a faulty row nor one from before a reset is in the fold, so a sound reading simply takes its place.
  const sound = new Set(found.length > 0 ? seen.filter(({ fault }) => !fault).map(({ id }) => id) : []);
  const outdated = found.filter(({ id, fault, epoch }) => epoch !== stream.epoch || (fault && sound.has(id)));
  if (outdated.length > 0) await tx.removeContractEvents(outdated.map(({ id }) => id));
  const stored = found.filter((event) => !outdated.includes(event));
  const { fresh, conflicts } = isRereading
    ? compareWithStored(seen, stored, stored, SAME_EVENT)
    : { fresh: seen, conflicts: [] };
  await tx.insertContractEvents(stream, fresh);
  const isRawWanted = fresh.length > 0 && (await tx.isSubscribedTo("contract.event", stream.id));
  return {
    ...recording,
    seen,
    fresh,
    conflicts: conflictLetters(conflicts, ({ position }) => position),
    events: fresh.flatMap((event) => announceContractEvent(stream, event, isRawWanted)),
    async finish() {
      for (const covered of await tx.findStreams([stream.address])) await tx.foldToCursor(covered, fresh);
    },
  };
}

export const recordContractEvents: Recorder = async (_context, tx, _job, parts) => {
  const recorded: Recorded[] = [];
  for (const part of parts) recorded.push(await recordPart(tx, part));
  return recorded;
};
