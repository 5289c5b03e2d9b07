import { formatAmount } from "../../../domain/stellar/amount.ts";
import { assetContractId } from "../../../domain/stellar/asset-contract.ts";
import { decodeTopic, parseScVal, toJson } from "../../../domain/stellar/scval.ts";
import { operationIndexOf } from "../../../domain/stellar/toid.ts";
import { type Fields, isFields } from "../../../domain/stellar/unreadable.ts";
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
function paidIn({ event }: Transfer): { amount: string; muxedId?: string } {
  const value = parseScVal(String(event.value));
  const field = (name: string): typeof value | undefined =>
    value.type === "scvMap" ? value.map?.find(({ key }) => toJson(key) === name)?.val : undefined;
  const [amount, muxedId] = [field("amount") ?? value, field("to_muxed_id")];
  if (amount.type !== "scvI128") throw new Error("its amount is not an i128");
  return {
    amount: formatAmount(BigInt(String(toJson(amount)))),
    muxedId: muxedId?.type === "scvU64" ? String(muxedId.u64) : undefined,
  };
}

function assetFields({ asset = "" }: Transfer): Fields {
  const [code = "", issuer] = asset.split(":");
  if (!issuer) return { asset_type: "native" };
  return {
    asset_type: `credit_alphanum${code.length <= 4 ? 4 : 12}`,
    asset_code: code,
    asset_issuer: issuer,
  };
}

function movementFields(
  transfers: Transfer[],
  delivery: Transfer,
  envelope: Envelope,
  position: bigint,
): Fields | undefined {
  const index = operationIndexOf(position);
  if (index >= envelope.operations.length) throw new Error(`its transaction has no operation ${index}`);
  const operation = envelope.operations[index];
  if (!operation) return undefined;
  // The whole operation waits, since leaving one transfer out would give the others new ranks, and so new ids.
  if (transfers.some(({ isGarbled }) => isGarbled)) throw new Error("one of its events cannot be decoded");
  const { type, source, destination, burnsAt } = operation;
  if (!destination) {
    // A holder's own burn pays no one. Inside another contract's call it cannot be told from a transfer.
    if (burnsAt === delivery.event.contractId) return undefined;
    const changes = transfers.map((transfer) => {
      const { amount, muxedId } = paidIn(transfer);
      return {
        ...assetFields(transfer),
        type: transfer.type,
        from: transfer.from,
        to: transfer.to,
        amount,
        destination_muxed_id: muxedId,
      };
    });
    return { type, asset_balance_changes: changes };
  }
  // Otherwise a path payment to someone else has filled one of the wallet's offers.
  if (destination.account !== delivery.to) return undefined;
  const [{ amount }, muxedId] = [paidIn(delivery), destination.muxedId?.toString()];
  if (type === "create_account")
    return { type, funder: source, account: delivery.to, starting_balance: amount };
  if (type === "account_merge")
    return { type, account: source, into: delivery.to, into_muxed_id: muxedId, amount };
  return { type, ...assetFields(delivery), from: source, to: delivery.to, to_muxed_id: muxedId, amount };
}

/**
 * One operation's transfers to one wallet, as the record that Horizon lists for it, so that one
 * set of rules reads both. Returns nothing for what only looks like a payment.
 */
export function asPaymentRecord(
  transfers: Transfer[],
  position: bigint,
  envelope: Envelope | Error,
): Fields | undefined {
  // A path payment's trades come first, and its delivery is the last event.
  const delivery = transfers.at(-1);
  if (!delivery) return undefined;
  const record = {
    paging_token: String(position),
    transaction_successful: true,
    created_at: delivery.event.ledgerClosedAt,
    transaction_hash: delivery.event.txHash,
    events: transfers.map(({ event: { id, contractId, topic, value } }) => ({
      id,
      contractId,
      topic,
      value,
    })),
  };
  try {
    if (envelope instanceof Error) throw envelope;
    const fields = movementFields(transfers, delivery, envelope, position);
    const inner_transaction = envelope.innerHash ? { hash: envelope.innerHash } : undefined;
    return (
      fields &&
      Object.assign(record, fields, { transaction: Object.assign({}, envelope.memo, { inner_transaction }) })
    );
  } catch (error) {
    return { ...record, fault: (error as Error).message };
  }
}
