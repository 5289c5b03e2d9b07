import { toid } from "../../../domain/stellar/toid.ts";
import type { View, WireRecord } from "../faults.ts";
import type { ClosedTransaction, Ledger, Memo } from "../model.ts";
import { BASE_FEE, feeAccountOf, feeChargedOf, PROTOCOL_VERSION } from "../operations.ts";
import { envelopeXdr, SIGNATURE } from "../xdr/envelope.ts";
import { ledgerHeader, resultXdr } from "../xdr/outcome.ts";
import { base64 } from "../xdr/values.ts";

/** Filler of the usual size. */
const FEE_META = Buffer.alloc(204, "fee meta").toString("base64");
const SIGNATURE_BASE64 = SIGNATURE.toString("base64");

export const isoSeconds = (date: Date): string => `${date.toISOString().slice(0, 19)}Z`;

const pagedLink = (href: string): object => ({ href: `${href}{?cursor,limit,order}`, templated: true });

function memoFields(memo: Memo | undefined): WireRecord {
  if (!memo) return { memo_type: "none" };
  if (memo.type === "id") return { memo_type: "id", memo: String(memo.value) };
  const exact = memo.value.toString("base64");
  if (memo.type !== "text") return { memo_type: memo.type, memo: exact };
  return { memo_type: "text", memo: memo.value.toString().replaceAll("\0", ""), memo_bytes: exact };
}

/** `hash` is the one that was asked for, inner or outer: Horizon echoes it. */
export function transactionRecord(origin: string, transaction: ClosedTransaction, hash: string): WireRecord {
  const self = `${origin}/transactions/${hash}`;
  const token = toid(transaction.ledger, transaction.order, 0);
  const innerFee = BASE_FEE * transaction.operations.length;
  const signatures = [SIGNATURE_BASE64];
  return {
    _links: {
      self: { href: self },
      account: { href: `${origin}/accounts/${transaction.source}` },
      ledger: { href: `${origin}/ledgers/${transaction.ledger}` },
      operations: pagedLink(`${self}/operations`),
      effects: pagedLink(`${self}/effects`),
      precedes: { href: `${origin}/transactions?order=asc&cursor=${token}` },
      succeeds: { href: `${origin}/transactions?order=desc&cursor=${token}` },
      transaction: { href: self },
    },
    id: hash,
    paging_token: String(token),
    successful: !transaction.failed,
    hash,
    ledger: transaction.ledger,
    created_at: isoSeconds(transaction.closedAt),
    source_account: transaction.source,
    source_account_sequence: String(transaction.sequenceNumber),
    fee_account: feeAccountOf(transaction),
    fee_charged: String(feeChargedOf(transaction)),
    max_fee: String(transaction.bumpedFee ?? innerFee),
    operation_count: transaction.operations.length,
    envelope_xdr: envelopeXdr(transaction),
    result_xdr: resultXdr(transaction),
    fee_meta_xdr: FEE_META,
    ...memoFields(transaction.memo),
    signatures,
    preconditions: { timebounds: { min_time: "0" } },
    ...(transaction.bumpedFee !== undefined && {
      fee_bump_transaction: { hash: transaction.outerHash, signatures },
      inner_transaction: { hash: transaction.hash, signatures, max_fee: String(innerFee) },
    }),
  };
}

export function ledgerRecord(origin: string, ledger: Ledger): WireRecord {
  const self = `${origin}/ledgers/${ledger.sequence}`;
  const successful = ledger.transactions.filter(({ failed }) => !failed);
  const countOperations = (transactions: ClosedTransaction[]): number =>
    transactions.reduce((sum, { operations }) => sum + operations.length, 0);
  return {
    _links: {
      self: { href: self },
      transactions: pagedLink(`${self}/transactions`),
      operations: pagedLink(`${self}/operations`),
      payments: pagedLink(`${self}/payments`),
      effects: pagedLink(`${self}/effects`),
    },
    id: ledger.hash,
    paging_token: String(toid(ledger.sequence, 0, 0)),
    hash: ledger.hash,
    prev_hash: ledger.previousHash,
    sequence: ledger.sequence,
    successful_transaction_count: successful.length,
    failed_transaction_count: ledger.transactions.length - successful.length,
    operation_count: countOperations(successful),
    tx_set_operation_count: countOperations(ledger.transactions),
    closed_at: isoSeconds(ledger.closedAt),
    total_coins: "100000000000.0000000",
    fee_pool: "0.0000000",
    base_fee_in_stroops: BASE_FEE,
    base_reserve_in_stroops: 5_000_000,
    max_tx_set_size: 1000,
    protocol_version: PROTOCOL_VERSION,
    header_xdr: base64(ledgerHeader(ledger)),
  };
}

export const rootRecord = (origin: string, { chain, passphrase, elder, tip }: View): WireRecord => ({
  _links: {
    self: { href: `${origin}/` },
    ledgers: pagedLink(`${origin}/ledgers`),
    payments: pagedLink(`${origin}/payments`),
  },
  horizon_version: "28.0.0-simulated",
  core_version: "simulated",
  ingest_latest_ledger: tip,
  history_latest_ledger: tip,
  history_latest_ledger_closed_at: isoSeconds(chain.ledger(tip).closedAt),
  history_elder_ledger: elder,
  core_latest_ledger: tip,
  network_passphrase: passphrase,
  current_protocol_version: PROTOCOL_VERSION,
  supported_protocol_version: PROTOCOL_VERSION,
  core_supported_protocol_version: PROTOCOL_VERSION,
});
