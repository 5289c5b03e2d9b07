// Invariant: `deposit.credited` is announced once ever, and a reversal only while a credit stands.
// Each cause asserts the state that it expects. docs/architecture.md has the diagram.

import { assert } from "../assert.ts";
import { type EventType, eventId, type NewEvent } from "../events/event.ts";
import type { Customer } from "./attribution.ts";
import { type Deposit, isCreditable } from "./deposit.ts";
import { presentDeposit } from "./view.ts";

export interface RecordedDeposit extends Deposit {
  streamId: number;
  epoch: number;
  /** Whether a credit was ever announced. */
  credited: boolean;
  /** A rewind has taken its position, and it has not been found again. */
  inDoubt: boolean;
}

export type Cause =
  | { type: "confirm" | "reverse" | "dismiss" | "reopen" }
  /** The same payment, read where changed history has put it. */
  | { type: "find"; seen: Deposit; epoch: number }
  | { type: "assign"; customer: Customer };

function changesFor(deposit: RecordedDeposit, cause: Cause): Partial<RecordedDeposit> {
  const { id, status, inDoubt, dismissed, quarantineReason } = deposit;
  const isQuarantined = quarantineReason !== null && status !== "reversed";
  const requires = (condition: boolean): void => assert(condition, `cannot ${cause.type} deposit ${id}`);
  switch (cause.type) {
    case "confirm":
      requires(status === "pending" && !inDoubt);
      return { status: "confirmed" };
    case "reverse":
      requires(inDoubt && status !== "reversed");
      return { status: "reversed" };
    case "dismiss":
    case "reopen":
      requires(isQuarantined && dismissed === (cause.type === "reopen"));
      return { dismissed: !dismissed };
    case "assign": {
      const { customerRef, metadata } = cause.customer;
      requires(isQuarantined && !dismissed && !inDoubt);
      requires(!deposit.credited || customerRef === deposit.customerRef);
      return {
        customerRef,
        metadata,
        attributedBy: "manual",
        suggestedCustomerRef: null,
        quarantineReason: null,
        possiblySettled: false,
      };
    }
    case "find": {
      const { seen, epoch } = cause;
      requires(seen.id === id && (inDoubt || epoch !== deposit.epoch));
      // Whose it is stays as it was. But while no credit stood, someone may have settled it by hand.
      const isHeld =
        seen.quarantineReason === "possibly_settled" && !isCreditable(deposit) && !quarantineReason;
      return {
        operationId: seen.operationId,
        outerTxHash: seen.outerTxHash,
        ledgerClosedAt: seen.ledgerClosedAt,
        epoch,
        inDoubt: false,
        status: status === "reversed" ? seen.status : status,
        ...(isHeld && { quarantineReason: seen.quarantineReason, possiblySettled: true }),
      };
    }
  }
}

/** Dust, like what was dismissed, is announced to no one. */
function eventTypeOf(deposit: Deposit, before?: RecordedDeposit): EventType | undefined {
  const creditStood = before !== undefined && isCreditable(before);
  if (isCreditable(deposit)) {
    if (creditStood) return undefined;
    return before?.credited ? "deposit.reinstated" : "deposit.credited";
  }
  if (creditStood) return "deposit.reversed";
  const isSilent = deposit.quarantineReason === "below_minimum" || deposit.dismissed;
  if (isSilent || deposit.status === before?.status || deposit.status === "reversed") return undefined;
  return deposit.status === "pending" ? "deposit.pending" : "deposit.quarantined";
}

function announce(deposit: Deposit, streamId: number, type?: EventType, occasion?: string): NewEvent[] {
  if (!type) return [];
  const canRecur = type === "deposit.reversed" || type === "deposit.reinstated";
  const id = eventId(deposit.id, type, canRecur ? occasion : undefined);
  return [{ id, type, data: presentDeposit(deposit), streamId }];
}

/** The events of a deposit that has just been read for the first time. */
export const announceNew = (deposit: Deposit, streamId: number): NewEvent[] =>
  announce(deposit, streamId, eventTypeOf(deposit));

/**
 * Every change to one recorded deposit. `occasion` names an event that can recur. It is random rather
 * than counted, so that a restored database cannot give a new reversal the id of an old one.
 */
export function transition<Stored extends RecordedDeposit>(
  before: Stored,
  cause: Cause,
  occasion: string,
): { deposit: Stored; events: NewEvent[] } {
  const deposit = { ...before, ...changesFor(before, cause) };
  deposit.credited ||= isCreditable(deposit);
  return { deposit, events: announce(deposit, deposit.streamId, eventTypeOf(deposit, before), occasion) };
}
