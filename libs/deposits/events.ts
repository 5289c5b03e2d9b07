import { type EventType, eventId, type NewEvent } from "../webhooks/event.ts";
import { type Deposit, isCreditable } from "./deposit.ts";
import { presentDeposit } from "./view.ts";

export const depositEvent = (
  type: EventType,
  deposit: Deposit,
  streamId: number,
  occasion?: string,
): NewEvent => ({
  id: eventId(deposit.id, type, occasion),
  type,
  data: presentDeposit(deposit),
  streamId,
});

/** What receivers are told when a deposit first reaches its status. Dust is announced to no one. */
export function announce(deposit: Deposit, streamId: number): NewEvent[] {
  if (isCreditable(deposit)) return [depositEvent("deposit.credited", deposit, streamId)];
  if (deposit.quarantineReason === "below_minimum") return [];
  return [
    depositEvent(deposit.status === "pending" ? "deposit.pending" : "deposit.quarantined", deposit, streamId),
  ];
}
