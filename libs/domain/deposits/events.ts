import { randomBytes } from "node:crypto";
import { type EventType, eventId, type NewEvent } from "../events/event.ts";
import { type Deposit, isCreditable } from "./deposit.ts";
import { presentDeposit } from "./view.ts";

function typeFor(deposit: Deposit, wasCredited: boolean): EventType | undefined {
  if (deposit.status === "reversed") return wasCredited ? "deposit.reversed" : undefined;
  if (isCreditable(deposit)) return wasCredited ? "deposit.reinstated" : "deposit.credited";
  if (deposit.quarantineReason === "below_minimum" || deposit.dismissed) return undefined;
  return deposit.status === "pending" ? "deposit.pending" : "deposit.quarantined";
}

/** What receivers are told when a deposit reaches its status. Dust, like what was dismissed, is announced to no one. */
export function announceStatus(deposit: Deposit, streamId: number, wasCredited: boolean): NewEvent[] {
  const type = typeFor(deposit, wasCredited);
  if (!type) return [];
  // Random rather than counted, so that a restored database cannot give a new reversal the id of an old one.
  const occasion =
    type === "deposit.reversed" || type === "deposit.reinstated" ? randomBytes(6).toString("hex") : undefined;
  return [{ id: eventId(deposit.id, type, occasion), type, data: presentDeposit(deposit), streamId }];
}
