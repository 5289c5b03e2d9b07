import { xdr } from "@stellar/stellar-sdk/base";
import { formatAmount, parseAmount } from "../../../domain/stellar/amount.ts";
import { operationIndexOf } from "../../../domain/stellar/toid.ts";
import { type Fields, isFields } from "../../../domain/stellar/unreadable.ts";
import type { Listed } from "../client/paging.ts";

export const recordsOf = (page: unknown): unknown[] | undefined => {
  const records = isFields(page) && isFields(page._embedded) ? page._embedded.records : undefined;
  return Array.isArray(records) ? records : undefined;
};

/** Drops links, signatures and XDR, which are five sixths of a record. A merge's amount is taken from them first. */
export function slim({ raw: record, position }: Listed): void {
  if (!isFields(record)) return;
  if (record.type === "account_merge")
    record.amount = mergeAmountInResult(record, operationIndexOf(position));
  // Undefined rather than deleted: JSON leaves both out, and `delete` makes the object slow.
  record._links = undefined;
  if (record.parameters) record.parameters = undefined;
  if (isFields(record.transaction)) {
    const { successful, memo_type, memo, memo_bytes, inner_transaction: inner } = record.transaction;
    const inner_transaction = isFields(inner) ? { hash: inner.hash } : undefined;
    record.transaction = { successful, memo_type, memo, memo_bytes, inner_transaction };
  }
}

/** A merge's amount from its transaction's result, which came with the record and so cannot lag behind it. */
function mergeAmountInResult(record: Fields, operationIndex: number): string | undefined {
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
