import { hash } from "node:crypto";
import { parseEventId } from "../stellar/event-id.ts";
import { TX_HASH } from "../stellar/patterns.ts";
import { decodeScVal, decodeTopic, type Json } from "../stellar/scval.ts";
import { operationIndexOf } from "../stellar/toid.ts";
import { isFields, matching, timeAt, unreadable } from "../stellar/unreadable.ts";

export interface ContractEvent {
  /** 32 hex digits, from the transaction's hash and the operation's and event's indexes in it. */
  id: string;
  position: bigint;
  /** Its index among the events of its operation. */
  eventIndex: number;
  txHash: string;
  ledgerClosedAt: string;
  /** Null, like the value, if the XDR cannot be decoded. */
  topics: Json[] | null;
  value: Json;
  /** Why it could not be decoded or mapped. */
  fault: string | null;
}

/** Fee events sit at marks before and after all transactions, in an order that depends on the others. */
function indexesInTransaction(position: bigint, index: number): string {
  const transaction = ((position - 1n) >> 12n) & 0xfffffn;
  if (transaction === 0n) return "charge";
  return transaction === 0xfffffn ? "refund" : `${operationIndexOf(position)} ${index}`;
}

function decoded(topic: unknown, value: unknown): Pick<ContractEvent, "topics" | "value" | "fault"> {
  try {
    if (!Array.isArray(topic) || typeof value !== "string") throw new Error("topic or value is missing");
    return { topics: topic.map(decodeTopic), value: decodeScVal(value), fault: null };
  } catch (error) {
    return {
      topics: null,
      value: null,
      fault: `its XDR cannot be decoded: ${JSON.stringify((error as Error).message.slice(0, 200))}`,
    };
  }
}

/** Reads an event as RPC sends it. Throws `Unreadable` only if there is no telling which event it is. */
export function readContractEvent(raw: unknown, passphrase: string, contract: string): ContractEvent {
  if (!isFields(raw)) unreadable("the event", raw);
  const { position, index } = parseEventId(raw.id) ?? unreadable("id", raw.id);
  if (index >= 2 ** 31) unreadable("id", raw.id);
  const txHash = matching(raw, "txHash", TX_HASH);
  const { topics, value, fault } = decoded(raw.topic, raw.value);
  return {
    id: hash(
      "sha256",
      `${passphrase}\n${contract}\n${txHash}\n${indexesInTransaction(position, index)}`,
    ).slice(0, 32),
    position,
    eventIndex: index,
    txHash,
    ledgerClosedAt: timeAt(raw, "ledgerClosedAt"),
    topics,
    value,
    fault,
  };
}

const MAX_INDEXED_TOPIC = 200;

/** A topic as a filter spells it. One that no filter could hold is left out. */
export function topicText(topic: Json | undefined): string | null {
  if (topic === undefined || typeof topic === "object") return null;
  const text = String(topic);
  return text.length > MAX_INDEXED_TOPIC || text.includes("\0") ? null : text;
}
