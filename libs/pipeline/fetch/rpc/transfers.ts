import { type Arrival, ranker } from "../../../domain/deposits/deposit.ts";
import { assetContractId } from "../../../domain/stellar/asset-contract.ts";
import { ADDRESS, TX_HASH } from "../../../domain/stellar/patterns.ts";
import { decodeTopic, parseScVal, toJson } from "../../../domain/stellar/scval.ts";
import { operationIndexOf } from "../../../domain/stellar/toid.ts";
import {
  type Fields,
  isFields,
  matching,
  timeAt,
  Unreadable,
  unreadable,
} from "../../../domain/stellar/unreadable.ts";
import type { Envelope } from "./envelope.ts";

/** A movement that an asset's own contract emitted. What the provider garbled is unset. */
export interface Transfer {
  /** Paying an asset to its issuer burns it, so a burn is taken to be for the issuer until the envelope says. */
  type?: string;
  from?: string;
  to?: string;
  asset?: string;
  event: Fields;
  isGarbled: boolean;
}

/** From vectors on, and with room for later protocols: the kinds of value that can be sound and yet not decode here. */
const OPEN_ENDED_KINDS = { min: 16, max: 63 };

/** Unset only for what no contract can have emitted, so that a stranger cannot make dead letters. */
function textOf(topic: unknown): string | undefined {
  if (typeof topic !== "string") return undefined;
  try {
    const value = decodeTopic(topic);
    return typeof value === "string" ? value : "";
  } catch {
    const bytes = Buffer.from(topic, "base64");
    const kind = bytes.length < 8 ? 0 : bytes.readUInt32BE(0);
    const isAccount = kind === 18 && bytes.readUInt32BE(4) === 0;
    return kind >= OPEN_ENDED_KINDS.min && kind <= OPEN_ENDED_KINDS.max && !isAccount ? "" : undefined;
  }
}

/**
 * Any contract can emit topics that name an asset, so an event counts only if its contract id is that
 * asset's. One that is garbled counts unless what is left of it shows that it is no transfer to a wallet.
 */
export function transferIn(
  event: unknown,
  wallets: ReadonlySet<string>,
  passphrase: string,
): Transfer | undefined {
  if (!isFields(event) || event.inSuccessfulContractCall === false) return undefined;
  if (!Array.isArray(event.topic)) return { event, isGarbled: true };
  const topics = event.topic.map(textOf);
  const [type, ...parties] = topics;
  if (type === undefined) return { event, isGarbled: true };
  if (type !== "transfer" && type !== "mint" && type !== "burn") return undefined;
  if (parties.length < 2) return undefined;
  const asset = parties.pop();
  const to = type === "burn" ? asset?.slice(asset.indexOf(":") + 1) : parties.at(-1);
  if (to !== undefined && !wallets.has(to)) return undefined;
  const hasContract = typeof event.contractId === "string";
  if (asset !== undefined && hasContract && event.contractId !== assetContractId(asset, passphrase))
    return undefined;
  const isGarbled = !hasContract || topics.includes(undefined);
  return { type, from: type === "mint" ? undefined : parties[0], to, asset, event, isGarbled };
}

/** A classic memo is folded into the same field as a muxed id. Only a contract call's u64 is surely the id. */
function paidIn({ event }: Transfer): { amountStroops: bigint; muxedId: bigint | null } {
  let value: ReturnType<typeof parseScVal>;
  try {
    value = parseScVal(String(event.value));
  } catch {
    unreadable("value", event.value);
  }
  const field = (name: string): typeof value | undefined =>
    value.type === "scvMap" ? value.map?.find(({ key }) => toJson(key) === name)?.val : undefined;
  const [amount, muxedId] = [field("amount") ?? value, field("to_muxed_id")];
  const amountStroops = amount.type === "scvI128" ? BigInt(String(toJson(amount))) : -1n;
  if (amountStroops < 0n) throw new Unreadable("its amount is not an i128 of zero or more");
  return { amountStroops, muxedId: muxedId?.type === "scvU64" ? muxedId.u64 : null };
}

export const rawOf = ({
  event: { id, contractId, txHash, ledgerClosedAt, topic, value },
}: Transfer): Fields => ({
  id,
  contractId,
  txHash,
  ledgerClosedAt,
  topic,
  value,
});

/** What one operation's transfers paid one wallet: nothing, for what only looks like a payment. Throws `Unreadable`. */
export function arrivalsInTransfers(
  transfers: Transfer[],
  operationId: bigint,
  { operations, innerHash, memo }: Envelope,
): { arrival: Arrival; raw: unknown }[] {
  const index = operationIndexOf(operationId);
  if (index < 0 || index >= operations.length)
    throw new Unreadable(`its transaction has no operation ${index}`);
  // A path payment's trades come first, and its delivery is the last event.
  const [operation, delivery] = [operations[index], transfers.at(-1)];
  if (!operation || !delivery) return [];
  // The whole operation waits, since leaving one transfer out would give the others new ranks, and so new ids.
  if (transfers.some(({ isGarbled }) => isGarbled))
    throw new Unreadable("one of its events cannot be decoded");
  const { source, destination, burnsAt } = operation;
  // A holder's own burn pays no one. Inside another contract's call it cannot be told from a transfer.
  if (burnsAt === delivery.event.contractId) return [];
  // A path payment to someone else has filled one of the wallet's offers.
  if (destination && destination.account !== delivery.to) return [];

  const listedHash = matching(delivery.event, "txHash", TX_HASH);
  const ledgerClosedAt = timeAt(delivery.event, "ledgerClosedAt");
  const rankOf = ranker();
  return (destination ? [delivery] : transfers).map((transfer) => {
    const { type, from, asset = "" } = transfer;
    const { amountStroops, muxedId } = paidIn(transfer);
    // A call's burn may be no payment at all, so nothing may tie it to a customer.
    const burns = !destination && type === "burn";
    const caller = (): string | null => (type === "mint" ? null : matching({ from }, "from", ADDRESS));
    const arrival: Arrival = {
      txHash: innerHash ?? listedHash,
      outerTxHash: innerHash ? listedHash : null,
      operationId,
      rank: rankOf(asset, burns),
      ledgerClosedAt,
      asset,
      amountStroops,
      sender: destination ? source : caller(),
      muxedId: destination ? (destination.muxedId ?? null) : burns ? null : muxedId,
      memoType: burns ? "none" : memo.memoType,
      memo: burns ? null : memo.memo,
    };
    return { arrival, raw: rawOf(transfer) };
  });
}
