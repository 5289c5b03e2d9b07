import { hash } from "node:crypto";
import { StrKey, xdr } from "@stellar/stellar-sdk/base";
import type { Arrival } from "../../../domain/deposits/deposit.ts";
import { spellAccount } from "../../../domain/stellar/scval.ts";

interface PayingOperation {
  source: string;
  /** Unset for a contract call, which can pay anyone. */
  destination?: { account: string; muxedId?: bigint };
  /** The contract whose `burn` or `burn_from` the operation itself calls. */
  burnsAt?: string;
}

export interface Envelope {
  /** Set for a fee bump. */
  innerHash?: string;
  memo: Pick<Arrival, "memoType" | "memo">;
  /** By index. Offers, claims and pool withdrawals are undefined. */
  operations: (PayingOperation | undefined)[];
}

const partyOf = (account: xdr.MuxedAccount): { account: string; muxedId?: bigint } =>
  account.type === "keyTypeEd25519"
    ? { account: spellAccount(account.ed25519) }
    : { account: spellAccount(account.med25519.ed25519), muxedId: account.med25519.id };

function memoOf(memo: xdr.Memo): Envelope["memo"] {
  switch (memo.type) {
    case "memoNone":
      return { memoType: "none", memo: null };
    case "memoId":
      return { memoType: "id", memo: Buffer.from(String(memo.id)) };
    case "memoText":
      return { memoType: "text", memo: Buffer.from(memo.text.bytes) };
    case "memoHash":
      return { memoType: "hash", memo: Buffer.from(memo.hash.value) };
    case "memoReturn":
      return { memoType: "return", memo: Buffer.from(memo.retHash.value) };
  }
}

function burnsAt(call: xdr.HostFunction): string | undefined {
  if (call.type !== "hostFunctionTypeInvokeContract") return undefined;
  const { contractAddress, functionName } = call.invokeContract;
  const isBurn = /^burn(_from)?$/.test(Buffer.from(functionName.bytes).toString());
  return isBurn && contractAddress.type === "scAddressTypeContract"
    ? StrKey.encodeContract(contractAddress.contractId.value)
    : undefined;
}

function payingOperation(
  { body, sourceAccount }: xdr.Operation,
  transactionSource: string,
): PayingOperation | undefined {
  const source = sourceAccount ? partyOf(sourceAccount).account : transactionSource;
  switch (body.type) {
    case "payment":
      return { source, destination: partyOf(body.paymentOp.destination) };
    case "pathPaymentStrictReceive":
      return { source, destination: partyOf(body.pathPaymentStrictReceiveOp.destination) };
    case "pathPaymentStrictSend":
      return { source, destination: partyOf(body.pathPaymentStrictSendOp.destination) };
    case "createAccount":
      return { source, destination: { account: spellAccount(body.createAccountOp.destination.ed25519) } };
    case "accountMerge":
      return { source, destination: partyOf(body.destination) };
    case "invokeHostFunction":
      return { source, burnsAt: burnsAt(body.invokeHostFunctionOp.hostFunction) };
    default:
      return undefined;
  }
}

function hashOf(transaction: xdr.Transaction, passphrase: string): string {
  const payload = new xdr.TransactionSignaturePayload({
    networkId: new xdr.Hash(hash("sha256", passphrase, "buffer")),
    taggedTransaction: xdr.TransactionSignaturePayloadTaggedTransaction.envelopeTypeTx(transaction),
  });
  return hash("sha256", payload.toXdr());
}

/** What events do not tell: which kind of operation moved the money, and the memo that a muxed id hides. */
export function readEnvelope(envelope: xdr.TransactionEnvelope, passphrase: string): Envelope {
  const read = (
    source: string,
    { memo, operations }: Pick<xdr.Transaction, "memo" | "operations">,
  ): Envelope => ({
    memo: memoOf(memo),
    operations: operations.map((operation) => payingOperation(operation, source)),
  });
  if (envelope.type === "envelopeTypeTxV0")
    return read(spellAccount(envelope.v0.tx.sourceAccountEd25519), envelope.v0.tx);
  const { tx } = envelope.type === "envelopeTypeTx" ? envelope.v1 : envelope.feeBump.tx.innerTx.v1;
  const innerHash = envelope.type === "envelopeTypeTx" ? undefined : hashOf(tx, passphrase);
  return { ...read(partyOf(tx.sourceAccount).account, tx), innerHash };
}
