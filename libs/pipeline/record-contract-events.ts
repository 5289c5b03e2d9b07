import { isDeepStrictEqual } from "node:util";
import { spanOf } from "../queues/jobs.ts";
import { contractEventFromWire } from "../queues/wire.ts";
import {
  contractEventsInTheWay,
  deleteContractEvents,
  hasEventId,
  insertContractEvents,
} from "../store/contract-events.ts";
import { foldToCursor } from "../store/fold.ts";
import { isSubscribedTo } from "../store/outbox.ts";
import { compareWithStored, type Sameness } from "../streams/compare.ts";
import { announceContractEvent, type SeenEvent } from "../trades/views.ts";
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

export const recordContractEvents: Recorder = async (tx, stream, job, isRereading) => {
  const seen = job.events.map(contractEventFromWire);
  const found = isRereading
    ? await contractEventsInTheWay(
        tx,
        stream,
        spanOf(job),
        seen.map(({ id }) => id),
      )
    : [];
  // A faulty row added nothing to the fold, so a sound reading simply takes its place.
  const sound = new Set(found.length > 0 ? seen.filter(({ fault }) => !fault).map(({ id }) => id) : []);
  const mended = found.filter(({ id, fault }) => fault && sound.has(id));
  if (mended.length > 0) await deleteContractEvents(tx, hasEventId(mended.map(({ id }) => id)));
  const stored = found.filter((event) => !mended.includes(event));
  const placed = stored.filter(({ epoch }) => epoch === stream.epoch);
  const { fresh, conflicts } = isRereading
    ? compareWithStored(seen, stored, placed, SAME_EVENT)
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
