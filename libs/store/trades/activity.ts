import { and, desc, eq, isNotNull, lte, type SQL, sql } from "drizzle-orm";
import type { ActivityType } from "../../domain/trades/activity.ts";
import { when } from "../db/conditions.ts";
import type { Queryable } from "../db/database.ts";
import { contractEvents } from "../schema/trades.ts";
import { inSeries, isParty, isPast, queryContractEvents, type StoredEvent } from "./contract-events.ts";
import type { Contract } from "./contracts.ts";

export interface EventFilter {
  /** In the event's order. Only the first is indexed. */
  topics?: (string | undefined)[];
  creator?: string;
  actor?: string;
  type?: ActivityType;
  only?: "activity" | "prices";
  before?: [position: bigint, eventIndex: number];
}

function hasTopic(text: string | undefined, at: number): SQL | undefined {
  if (text === undefined) return undefined;
  // Postgres refuses to look inside JSON that holds an escaped NUL.
  return at === 0
    ? eq(contractEvents.topic, text)
    : sql`replace(topics, '\\u0000', '\\ufffd')::json ->> ${at}::integer = ${text}`;
}

/** No other index would narrow such a filter, but stale statistics can lead the planner through the whole contract. */
const needsPartyIndex = ({ only, creator, actor, type, topics }: EventFilter): boolean =>
  only !== undefined && (creator ?? actor) !== undefined && (type ?? topics?.[0]) === undefined;

const isFolded = ({ stream, foldedThrough }: Contract, filter: EventFilter): SQL | undefined =>
  and(
    // `isParty` names the contract too, in a way that no other index can use.
    needsPartyIndex(filter) ? eq(contractEvents.epoch, stream.epoch) : inSeries(stream),
    lte(contractEvents.position, foldedThrough),
    hasTopic(filter.topics?.[0], 0),
    filter.only && isNotNull(contractEvents.type),
    filter.only === "prices" ? sql`sets_price is true` : undefined,
    when(filter.creator, (value) => isParty("creator", value, stream)),
    when(filter.actor, (value) => isParty("actor", value, stream)),
    when(filter.type, (value) => eq(contractEvents.type, value)),
    when(filter.before, (key) => isPast("<", key)),
  );

/** Only the first topic is indexed, so one page looks through at most this many events for the others. */
const MAX_SCANNED = 2000;

/**
 * Newest first, and only what has been folded, so that a sell is never seen before its buy.
 * `scannedTo` is where the next page goes on, if this one stopped short.
 */
export async function selectFolded(
  db: Queryable,
  contract: Contract,
  filter: EventFilter,
  limit: number,
): Promise<{ events: StoredEvent[]; scannedTo?: [bigint, number] }> {
  const indexed = isFolded(contract, filter);
  const laterTopics = and(...(filter.topics ?? []).map(hasTopic).slice(1));
  const { position, eventIndex } = contractEvents;
  const [last] = laterTopics
    ? await db
        .select({ position, eventIndex })
        .from(contractEvents)
        .where(indexed)
        .orderBy(desc(position), desc(eventIndex))
        .offset(MAX_SCANNED)
        .limit(1)
    : [];
  const isScanned = last && isPast(">", [last.position, last.eventIndex - 1]);
  return {
    events: await queryContractEvents(db, and(indexed, laterTopics, isScanned), desc, limit),
    scannedTo: last && [last.position, last.eventIndex],
  };
}
