import { z } from "zod";
import { ACTIVITY_TYPES, type Activity } from "../../domain/trades/activity.ts";
import {
  type ActivityView,
  type ContractEventView,
  presentActivity,
  presentContractEvent,
} from "../../domain/trades/views.ts";
import * as field from "../../platform/input/fields.ts";
import {
  bigintKey,
  decodeCursor,
  encodeCursor,
  intKey,
  type Listing,
  type PageQuery,
  pageQuery,
  toListing,
} from "../../platform/input/paging.ts";
import { found } from "../../platform/input/refusal.ts";
import type { Database } from "../../store/db/database.ts";
import { type EventFilter, selectFolded } from "../../store/trades/activity.ts";
import type { StoredEvent } from "../../store/trades/contract-events.ts";
import { findContract } from "../../store/trades/contracts.ts";

const topic = field.plainText(200).optional();

export const contractEventQuery = pageQuery.extend({
  topic: topic.describe("The first topic"),
  topic_1: topic,
  topic_2: topic,
  topic_3: topic,
});

export const activityQuery = pageQuery.extend({
  creator: field.address.optional(),
  actor: field.address.optional(),
  type: z.enum(ACTIVITY_TYPES).optional(),
});

async function listFolded<Item>(
  db: Database,
  address: string,
  { limit, cursor }: PageQuery,
  filter: EventFilter,
  present: (event: StoredEvent) => Item,
): Promise<Listing<Item>> {
  const contract = found(await findContract(db, address), "contract");
  const { events, scannedTo } = await selectFolded(
    db,
    contract,
    { ...filter, before: decodeCursor(cursor, z.tuple([bigintKey, intKey])) },
    limit + 1,
  );
  const { data, next_cursor } = toListing(
    events,
    limit,
    ({ position, eventIndex }) => [position, eventIndex],
    present,
  );
  return { data, next_cursor: next_cursor ?? (scannedTo ? encodeCursor(scannedTo) : null) };
}

export function listContractEvents(
  db: Database,
  address: string,
  query: z.output<typeof contractEventQuery>,
): Promise<Listing<ContractEventView>> {
  const topics = [query.topic, query.topic_1, query.topic_2, query.topic_3];
  return listFolded(db, address, query, { topics }, (event) => presentContractEvent(address, event));
}

export function listActivity(
  db: Database,
  address: string,
  query: z.output<typeof activityQuery>,
  only: "activity" | "prices" = "activity",
): Promise<Listing<ActivityView>> {
  const { creator, actor, type } = query;
  return listFolded(db, address, query, { creator, actor, type, only }, (event) =>
    presentActivity(address, event, event.activity as Activity),
  );
}
