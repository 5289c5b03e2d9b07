import { formatAmount } from "../../../domain/stellar/amount.ts";
import type { WireRecord } from "../faults.ts";
import type { Operation, Transfer } from "../model.ts";
import { counterpartOf, OPERATION_CODES, paymentsOf, sourceOf } from "../operations.ts";
import { DEFAULT_CALL, pathLimitsOf } from "../xdr/envelope.ts";
import { base64, muxedAddress, scVal } from "../xdr/values.ts";
import type { PlacedOperation } from "./history.ts";
import { isoSeconds } from "./ledger-records.ts";

function assetFields(asset: string, prefix = ""): WireRecord {
  const [code = "", issuer] = asset.split(":");
  if (issuer === undefined) return { [`${prefix}asset_type`]: "native" };
  return {
    [`${prefix}asset_type`]: code.length <= 4 ? "credit_alphanum4" : "credit_alphanum12",
    [`${prefix}asset_code`]: code,
    [`${prefix}asset_issuer`]: issuer,
  };
}

function accountFields(field: string, account: string, muxedId: bigint | undefined): WireRecord {
  const fields: WireRecord = { [field]: account };
  if (muxedId !== undefined) fields[`${field}_muxed`] = muxedAddress(account, muxedId);
  // Horizon omits an id of 0, which then shows only in the M address.
  if (muxedId) fields[`${field}_muxed_id`] = String(muxedId);
  return fields;
}

const balanceChange = ({ type, from, to, muxedId, asset, amount }: Transfer): WireRecord => ({
  ...assetFields(asset),
  type,
  ...(type !== "mint" && { from }),
  ...((type === "transfer" || type === "mint") && { to }),
  amount: formatAmount(amount),
  ...(muxedId !== undefined && { destination_muxed_id: String(muxedId) }),
});

function detailsOf(operation: Operation, failed: boolean): WireRecord {
  switch (operation.type) {
    case "create_account":
      return {
        starting_balance: formatAmount(operation.amount),
        funder: operation.from,
        account: operation.to,
      };
    case "account_merge":
      return { account: operation.from, ...accountFields("into", operation.to, operation.muxedId) };
    case "payment":
      return {
        ...assetFields(operation.asset),
        from: operation.from,
        ...accountFields("to", operation.to, operation.muxedId),
        amount: formatAmount(operation.amount),
      };
    case "path_payment_strict_receive":
    case "path_payment_strict_send": {
      const sent = counterpartOf(operation);
      const { sourceMax, destinationMin } = pathLimitsOf(operation);
      const isStrictSend = operation.type === "path_payment_strict_send";
      // The side that the market decides is zero when the payment failed.
      const amount = failed && isStrictSend ? 0n : operation.amount;
      return {
        ...detailsOf({ ...operation, type: "payment", amount }, failed),
        path: [],
        source_amount: formatAmount(failed && !isStrictSend ? 0n : sent.amount),
        ...(isStrictSend
          ? { destination_min: formatAmount(destinationMin) }
          : { source_max: formatAmount(sourceMax) }),
        ...assetFields(sent.asset, "source_"),
      };
    }
    case "invoke":
      return {
        function: "HostFunctionTypeHostFunctionTypeInvokeContract",
        parameters: [
          { value: base64(scVal.address((operation.call ?? DEFAULT_CALL).contract)), type: "Address" },
          { value: base64(scVal.symbol((operation.call ?? DEFAULT_CALL).name)), type: "Sym" },
        ],
        address: "",
        salt: "",
        asset_balance_changes: paymentsOf(operation).map(balanceChange),
      };
    default:
      throw new Error(`Horizon does not list ${operation.type} as a payment`);
  }
}

export const paymentRecord = (
  origin: string,
  { id, operation, transaction }: PlacedOperation,
): WireRecord => ({
  _links: {
    self: { href: `${origin}/operations/${id}` },
    transaction: { href: `${origin}/transactions/${transaction.outerHash}` },
    effects: { href: `${origin}/operations/${id}/effects` },
    succeeds: { href: `${origin}/effects?order=desc&cursor=${id}` },
    precedes: { href: `${origin}/effects?order=asc&cursor=${id}` },
  },
  id: String(id),
  paging_token: String(id),
  transaction_successful: !transaction.failed,
  source_account: sourceOf(operation),
  type: operation.type === "invoke" ? "invoke_host_function" : operation.type,
  type_i: OPERATION_CODES[operation.type],
  created_at: isoSeconds(transaction.closedAt),
  transaction_hash: transaction.outerHash,
  ...detailsOf(operation, transaction.failed),
});

function effectsOf(operation: Operation): WireRecord[] {
  const effects = paymentsOf(operation).flatMap(({ from, to, muxedId, asset, amount }) => {
    const moved = { ...assetFields(asset), amount: formatAmount(amount) };
    const debit = { account: from, type: "account_debited", type_i: 3, ...moved };
    const receiver = accountFields("account", to ?? "", muxedId);
    if (operation.type === "create_account") {
      return [{ ...receiver, type: "account_created", type_i: 0, starting_balance: moved.amount }, debit];
    }
    return [debit, { ...receiver, type: "account_credited", type_i: 2, ...moved }] as WireRecord[];
  });
  const removed = { account: sourceOf(operation), type: "account_removed", type_i: 1 };
  if (operation.type === "account_merge") return [...effects, removed];
  return effects.filter((effect: WireRecord) => effect.account?.startsWith("G"));
}

/** Only the accounts' debits and credits of what was delivered: no trades, signers or contract balances. */
export const effectRecords = (
  origin: string,
  { id, operation, transaction }: PlacedOperation,
): WireRecord[] =>
  (transaction.failed ? [] : effectsOf(operation)).map((effect, index) => ({
    _links: {
      operation: { href: `${origin}/operations/${id}` },
      succeeds: { href: `${origin}/effects?order=desc&cursor=${id}-${index + 1}` },
      precedes: { href: `${origin}/effects?order=asc&cursor=${id}-${index + 1}` },
    },
    id: `${String(id).padStart(19, "0")}-${String(index + 1).padStart(10, "0")}`,
    paging_token: `${id}-${index + 1}`,
    created_at: isoSeconds(transaction.closedAt),
    ...effect,
  }));
