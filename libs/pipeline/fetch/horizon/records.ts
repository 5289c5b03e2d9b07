import { xdr } from "@stellar/stellar-sdk/base";
import { formatAmount, parseAmount } from "../../../domain/stellar/amount.ts";
import { type Fields, isFields } from "../../../domain/stellar/unreadable.ts";

export const recordsOf = (page: unknown): unknown[] | undefined => {
  const records = isFields(page) && isFields(page._embedded) ? page._embedded.records : undefined;
  return Array.isArray(records) ? records : undefined;
};

/** Drops links, signatures and XDR, which are five sixths of a record and which nothing reads. */
export function slim(record: unknown): unknown {
  if (!isFields(record)) return record;
  // A copy, since a payment between two watched wallets is read for each. JSON leaves out what is undefined.
  const kept: Fields = { ...record, _links: undefined };
  if (record.parameters) kept.parameters = undefined;
  if (isFields(record.transaction)) {
    const { successful, memo_type, memo, memo_bytes, inner_transaction: inner } = record.transaction;
    const inner_transaction = isFields(inner) ? { hash: inner.hash } : undefined;
    kept.transaction = { successful, memo_type, memo, memo_bytes, inner_transaction };
  }
  return kept;
}

/** A merge's amount from its transaction's result, which came with the record and so cannot lag behind it. */
export function mergeAmountInResult(record: Fields, operationIndex: number): string | undefined {
  const encoded = isFields(record.transaction) ? record.transaction.result_xdr : undefined;
  if (typeof encoded !== "string") return undefined;
  try {
    const { result: outer } = xdr.TransactionResult.fromXdr(encoded, "base64");
    const result = outer.type === "txFeeBumpInnerSuccess" ? outer.innerResultPair.result.result : outer;
    const operation = result.type === "txSuccess" ? result.results[operationIndex] : undefined;
    if (operation?.type !== "opInner" || operation.tr.type !== "accountMerge") return undefined;
    const merge = operation.tr.accountMergeResult;
    return merge.type === "accountMergeSuccess" ? formatAmount(merge.sourceAccountBalance) : undefined;
  } catch {
    return undefined;
  }
}

/** No such effect means unknown, never zero: a lagging or pruned backend answers with an empty page. */
export function mergeAmountInEffects(page: unknown, receiver: unknown): string | undefined {
  const credit = recordsOf(page)
    ?.filter(isFields)
    .find((effect) => effect.type === "account_credited" && effect.account === receiver);
  return parseAmount(credit?.amount) === undefined ? undefined : String(credit?.amount);
}
