import { parseMuxedAddress, parseU64 } from "../stellar/address.ts";
import { parseAmount } from "../stellar/amount.ts";
import { ACCOUNT, ADDRESS, TX_HASH } from "../stellar/patterns.ts";
import { operationIndexOf, parseToid } from "../stellar/toid.ts";
import { type Fields, isFields, matching, timeAt, Unreadable, unreadable } from "../stellar/unreadable.ts";
import { type Arrival, ranker } from "./deposit.ts";

type Movement = Pick<Arrival, "asset" | "amountStroops" | "sender" | "muxedId" | "rank"> & { raw: unknown };

const BASE64 = /^[A-Za-z0-9+/]{0,44}={0,2}$/;

const PAYMENT_FIELDS = { from: "from", to: "to", amount: "amount" };

/** Which fields name the two sides, by operation type. A merge's amount is added by the poller. */
const CLASSIC_FIELDS = new Map<unknown, typeof PAYMENT_FIELDS>([
  ["payment", PAYMENT_FIELDS],
  ["path_payment_strict_receive", PAYMENT_FIELDS],
  ["path_payment_strict_send", PAYMENT_FIELDS],
  ["path_payment", PAYMENT_FIELDS],
  ["create_account", { from: "funder", to: "account", amount: "starting_balance" }],
  ["account_merge", { from: "account", to: "into", amount: "amount" }],
]);

const amountAt = (fields: Fields, name: string): bigint =>
  parseAmount(fields[name]) ?? unreadable(name, fields[name]);

function assetOf(fields: Fields): string {
  if (fields.asset_type === "native") return "native";
  matching(fields, "asset_type", /^credit_alphanum(4|12)$/);
  return `${matching(fields, "asset_code", /^[A-Za-z0-9]{1,12}$/)}:${matching(fields, "asset_issuer", ACCOUNT)}`;
}

function u64At(fields: Fields, name: string): bigint | null {
  return fields[name] === undefined ? null : (parseU64(fields[name]) ?? unreadable(name, fields[name]));
}

function muxedIdOf(record: Fields, side: string): bigint | null {
  const address = record[`${side}_muxed`];
  const id = u64At(record, `${side}_muxed_id`);
  if (id !== null || address === undefined) return id;
  // Horizon leaves the id out when it is 0.
  return parseMuxedAddress(address)?.id ?? unreadable(`${side}_muxed`, address);
}

function classicMovements(record: Fields, wallet: string): Movement[] {
  const names = CLASSIC_FIELDS.get(record.type) ?? unreadable("type", record.type);
  if (record[names.to] !== wallet) {
    matching(record, names.to, ACCOUNT);
    return [];
  }
  return [
    {
      asset: names === PAYMENT_FIELDS ? assetOf(record) : "native",
      amountStroops: amountAt(record, names.amount),
      sender: matching(record, names.from, ACCOUNT),
      muxedId: muxedIdOf(record, names.to),
      rank: 0,
      raw: record,
    },
  ];
}

/** Horizon names no receiver for a burn, so only RPC shows an issuer what a contract call pays it. */
function contractMovements(record: Fields, wallet: string): Movement[] {
  const changes = record.asset_balance_changes;
  if (changes === null) return [];
  if (!Array.isArray(changes) || !changes.every(isFields)) unreadable("asset_balance_changes", changes);
  const rankOf = ranker();
  return changes.flatMap((change) => {
    if (change.type === "clawback" || change.type === "burn") return [];
    if (matching(change, "to", /^[A-Z2-7]{56,58}$/) !== wallet) return [];
    const asset = assetOf(change);
    const type = matching(change, "type", /^(transfer|mint)$/);
    return {
      asset,
      amountStroops: amountAt(change, "amount"),
      sender: type === "mint" ? null : matching(change, "from", ADDRESS),
      muxedId: u64At(change, "destination_muxed_id"),
      rank: rankOf(asset),
      // With all of the record, a call that pays many times would be kept as many times.
      raw: changes.length > 1 ? { ...record, asset_balance_changes: [change] } : record,
    };
  });
}

function memoOf(transaction: Fields): Pick<Arrival, "memoType" | "memo"> {
  const { memo_type: memoType, memo } = transaction;
  switch (memoType) {
    case "none":
      return { memoType, memo: null };
    case "id":
      return { memoType, memo: Buffer.from(String(parseU64(memo) ?? unreadable("memo", memo))) };
    case "hash":
    case "return":
      return { memoType, memo: Buffer.from(matching(transaction, "memo", BASE64), "base64") };
    case "text":
      // `memo` drops NULs and replaces bad UTF-8, so it serves only where the exact bytes were not sent.
      return transaction.memo_bytes === undefined
        ? { memoType, memo: Buffer.from(matching(transaction, "memo", /^.{0,28}$/s)) }
        : { memoType, memo: Buffer.from(matching(transaction, "memo_bytes", BASE64), "base64") };
    default:
      return unreadable("memo_type", memoType);
  }
}

/** Everything that one of Horizon's payment records brought into a wallet, each with its part of the record. Throws `Unreadable`. */
export function arrivalsInPayment(record: unknown, wallet: string): { arrival: Arrival; raw: unknown }[] {
  if (!isFields(record)) unreadable("the record", record);
  const { transaction, transaction_successful: successful } = record;
  if (successful === false) return [];
  const movements =
    record.type === "invoke_host_function"
      ? contractMovements(record, wallet)
      : classicMovements(record, wallet);
  if (movements.length === 0) return [];

  if (successful !== true) unreadable("transaction_successful", successful);
  if (!isFields(transaction)) unreadable("transaction", transaction);
  if (transaction.successful === false)
    throw new Unreadable("the operation succeeded but its transaction failed");
  const operationId = parseToid(record.paging_token);
  if (!operationId || operationIndexOf(operationId) < 0) unreadable("paging_token", record.paging_token);

  const listedHash = matching(record, "transaction_hash", TX_HASH);
  const inner = transaction.inner_transaction;
  const txHash = isFields(inner) ? matching(inner, "hash", TX_HASH) : listedHash;
  const outerTxHash = txHash === listedHash ? null : listedHash;
  const ledgerClosedAt = timeAt(record, "created_at");
  const { memoType, memo } = memoOf(transaction);
  return movements.map(({ asset, amountStroops, sender, muxedId, rank, raw }) => ({
    arrival: {
      txHash,
      outerTxHash,
      operationId,
      rank,
      ledgerClosedAt,
      asset,
      amountStroops,
      sender,
      muxedId,
      memoType,
      memo,
    },
    raw,
  }));
}
