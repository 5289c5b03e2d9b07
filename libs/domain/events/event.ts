export const EVENT_TYPES = [
  "deposit.credited",
  "deposit.pending",
  "deposit.quarantined",
  "deposit.reversed",
  "deposit.reinstated",
  "trade.bought",
  "trade.sold",
  "contract.event",
  "endpoint.failing",
] as const;
export type EventType = (typeof EVENT_TYPES)[number];

export interface NewEvent {
  id: string;
  type: EventType;
  data: object;
  /** These two are what endpoints filter on. */
  streamId?: number;
  creator?: string;
}

/**
 * An event that can happen once to its subject is named by the two alone, so it has the same id
 * after a restore. One that can recur adds its occasion.
 */
export const eventId = (subject: string, type: EventType, occasion?: string): string =>
  `evt_${subject}_${type.slice(type.indexOf(".") + 1)}${occasion ? `_${occasion}` : ""}`;

export const eventBody = (
  { id, type, data }: { id: string; type: string; data: object },
  timestamp: string,
): string => JSON.stringify({ id, type, timestamp, data });
