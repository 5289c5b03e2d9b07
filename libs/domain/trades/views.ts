import { z } from "zod";
import { ledgerOf } from "../stellar/toid.ts";
import { ACTIVITY_TYPES, type Activity } from "./activity.ts";
import type { ContractEvent } from "./contract-event.ts";

type Origin = Pick<ContractEvent, "id" | "position" | "eventIndex" | "txHash" | "ledgerClosedAt">;

const origin = {
  id: z.string(),
  contract_id: z.string(),
  ledger: z.int(),
  tx_hash: z.string(),
  operation_id: z.string().describe("The TOID, as Horizon counts it"),
  event_index: z.int(),
};

export const activityView = z
  .object({
    ...origin,
    type: z.enum(ACTIVITY_TYPES),
    creator: z.string(),
    actor: z.string(),
    recipient: z.string().nullable(),
    amount: z.string().nullable().describe("Keys"),
    price: z.string().nullable().describe("Per key, in stroops. A sell's is net of fees"),
    fee_paid: z.string().nullable(),
    traded_at: z.string(),
  })
  .meta({ id: "Activity" });
export type ActivityView = z.output<typeof activityView>;

export const contractEventView = z
  .object({
    ...origin,
    ledger_closed_at: z.string(),
    topics: z.array(z.unknown()).nullable().describe("Null if the XDR cannot be decoded"),
    value: z.unknown(),
    topics_xdr: z.unknown(),
    value_xdr: z.unknown(),
    fault: z.string().nullable(),
  })
  .meta({ id: "ContractEvent" });
export type ContractEventView = z.output<typeof contractEventView>;

export const presentActivity = (contract: string, event: Origin, activity: Activity): ActivityView => ({
  id: event.id,
  contract_id: contract,
  type: activity.type,
  creator: activity.creator,
  actor: activity.actor,
  recipient: activity.recipient,
  amount: activity.amount?.toString() ?? null,
  price: activity.price?.toString() ?? null,
  fee_paid: activity.feePaid?.toString() ?? null,
  traded_at: event.ledgerClosedAt,
  ledger: ledgerOf(event.position),
  tx_hash: event.txHash,
  operation_id: String(event.position),
  event_index: event.eventIndex,
});

export interface SeenEvent extends ContractEvent {
  activity: Activity | null;
  /** JSON text. */
  raw: string;
}

export function presentContractEvent(contract: string, event: SeenEvent): ContractEventView {
  const { topic = null, value = null } = JSON.parse(event.raw);
  return {
    id: event.id,
    contract_id: contract,
    topics: event.topics,
    value: event.value,
    topics_xdr: topic,
    value_xdr: value,
    fault: event.fault,
    ledger_closed_at: event.ledgerClosedAt,
    ledger: ledgerOf(event.position),
    tx_hash: event.txHash,
    operation_id: String(event.position),
    event_index: event.eventIndex,
  };
}
