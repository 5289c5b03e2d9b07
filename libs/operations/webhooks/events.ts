import { z } from "zod";
import { EVENT_TYPES } from "../../domain/events/event.ts";
import { bigintKey, decodeCursor, encodeCursor, type PageQuery } from "../../platform/input/paging.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import type { Database } from "../../store/db/database.ts";
import { isInFeed, readFeed } from "../../store/outbox/feed.ts";

export const eventView = z
  .object({
    id: z.string(),
    type: z.enum(EVENT_TYPES),
    timestamp: z.string(),
    data: z.record(z.string(), z.unknown()),
  })
  .meta({ id: "Event" });

const feedKey = z
  .tuple([bigintKey, z.guid(), bigintKey])
  .transform(([sequenceNumber, mark, seq]) => ({ sequenceNumber, mark, seq }));

/** A page of the event feed as JSON, with each body byte for byte as a webhook carries it. At the end the cursor stays. */
export async function eventsPage(db: Database, { limit, cursor }: PageQuery): Promise<string> {
  const after = decodeCursor(cursor, feedKey);
  if (after && !(await isInFeed(db, after))) {
    throw new Refusal(
      "gone",
      "This cursor is not in the event feed, as happens when the database is restored to before it. Read from the start, skipping ids you have seen.",
    );
  }
  const { bodies, last } = await readFeed(db, after, limit);
  const next = last ? encodeCursor([last.sequenceNumber, last.mark, last.seq]) : null;
  return `{"data":[${bodies.join()}],"next_cursor":${JSON.stringify(next)}}`;
}
