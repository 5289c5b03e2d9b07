import { Asset } from "@stellar/stellar-sdk/base";
import { formatAmount } from "../../stellar/amount.ts";
import { remembered } from "../../stellar/remembered.ts";
import { decodeTopic, parseScVal, toJson } from "../../stellar/scval.ts";
import { operationIndexOf } from "../../stellar/toid.ts";
import { type Fields, isFields } from "../../streams/unreadable.ts";
import type { Envelope } from "./envelope.ts";

/** A movement that an asset's own contract emitted. */
export interface Transfer {
  /** Paying an asset to its issuer burns it, so a burn is taken to be for the issuer until the envelope says. */
  type: "transfer" | "mint" | "burn";
  from?: string;
  to: string;
  asset: Asset;
  event: Fields;
}

const LONGEST_ASSET_NAME = 69;
const assets = new Map<string, { asset: Asset; contractId: string }>();

/** Working out a contract's id costs more than all else that is done with an event. */
const assetNamed = (name: string, passphrase: string): { asset: Asset; contractId: string } =>
  remembered(assets, `${passphrase}\n${name}`, () => {
    const [code = "", issuer] = name.split(":");
    const asset = name === "native" ? Asset.native() : new Asset(code, issuer);
    return { asset, contractId: asset.contractId(passphrase) };
  });

/** Any contract can emit topics that name an asset, so an event counts only if its contract id is that asset's. */
export function transferIn(
  event: unknown,
  wallets: ReadonlySet<string>,
  passphrase: string,
): Transfer | undefined {
  if (!isFields(event) || !Array.isArray(event.topic) || event.inSuccessfulContractCall === false)
    return undefined;
  try {
    const [type, ...parties] = event.topic.map((topic) => String(decodeTopic(topic)));
    const name = parties.pop() ?? "";
    const to = type === "burn" ? name.split(":")[1] : parties.at(-1);
    if (!to || !wallets.has(to) || (type !== "transfer" && type !== "mint" && type !== "burn"))
      return undefined;
    if (name.length > LONGEST_ASSET_NAME) return undefined;
    const { asset, contractId } = assetNamed(name, passphrase);
    if (event.contractId !== contractId) return undefined;
    return { type, from: type === "mint" ? undefined : parties[0], to, asset, event };
  } catch {
    // An asset's own contract emits nothing so odd.
    return undefined;
  }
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

const assetFields = ({ asset }: Transfer): Fields =>
  asset.isNative()
    ? { asset_type: "native" }
    : { asset_type: asset.getAssetType(), asset_code: asset.getCode(), asset_issuer: asset.getIssuer() };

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
  const { type, source, destination, delivers } = operation;
  if (!destination) {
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
    return transfers.every((transfer) => transfer.type === "burn")
      ? undefined
      : { type, asset_balance_changes: changes };
  }
  // Otherwise a path payment to someone else has filled one of the wallet's offers.
  if (destination.account !== delivery.to) return undefined;
  // Where burns were not asked for, the last transfer that an issuer gets is a fill.
  if (delivers && !delivers.equals(delivery.asset)) return undefined;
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
