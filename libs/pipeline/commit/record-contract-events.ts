import { isDeepStrictEqual } from "node:util";
import { compareWithStored, type Sameness } from "../../domain/ranges/compare.ts";
import { announceContractEvent } from "../../domain/trades/events.ts";
import type { SeenEvent } from "../../domain/trades/views.ts";
import { spanOf } from "../../platform/queues/jobs.ts";
import { contractEventFromWire } from "../../platform/queues/wire.ts";
import { isSubscribedTo } from "../../store/outbox/outbox.ts";
import {
  conflictingContractEvents,
  deleteContractEvents,
  hasEventId,
  insertContractEvents,
} from "../../store/trades/contract-events.ts";
import { foldToCursor } from "../../store/trades/fold.ts";
import { conflictLetters, type Recorder } from "./recorder.ts";

const SAME_EVENT: Sameness<SeenEvent> = {
  positionOf: ({ position, eventIndex }) => `${position} ${eventIndex}`,
  differenceBetween(stored, seen) {
    if (stored.id !== seen.id) return "its transaction";
    return isDeepStrictEqual([stored.topics, stored.value], [seen.topics, seen.value])
      ? undefined
      : "its topics or value";
  },
};

export const recordContractEvents: Recorder = async (tx, stream, job, { isRereading }) => {
  const seen = job.events.map(contractEventFromWire);
  const found = isRereading
    ? await conflictingContractEvents(
        tx,
        stream,
        spanOf(job),
        seen.map(({ id }) => id),
      )
    : [];
  // Neither a faulty row nor one from before a reset is in the fold, so a sound reading simply takes its place.
  const sound = new Set(found.length > 0 ? seen.filter(({ fault }) => !fault).map(({ id }) => id) : []);
  const outdated = found.filter(({ id, fault, epoch }) => epoch !== stream.epoch || (fault && sound.has(id)));
  if (outdated.length > 0) await deleteContractEvents(tx, hasEventId(outdated.map(({ id }) => id)));
  const stored = found.filter((event) => !outdated.includes(event));
  const { fresh, conflicts } = isRereading
    ? compareWithStored(seen, stored, stored, SAME_EVENT)
    : { fresh: seen, conflicts: [] };
  await insertContractEvents(tx, stream, fresh);
  const isRawWanted = fresh.length > 0 && (await isSubscribedTo(tx, "contract.event", stream.id));
  return {
    seen,
    fresh,
    conflicts: conflictLetters(conflicts, ({ position }) => position),
    events: fresh.flatMap((event) => announceContractEvent(stream, event, isRawWanted)),
    finish: (covered) => foldToCursor(tx, covered, fresh),
  };
};
