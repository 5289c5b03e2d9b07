import { lacksClassicEvents, type View } from "../faults.ts";
import { envelopeXdr } from "../xdr/envelope.ts";
import { resultXdr, TRANSACTION_METADATA, unixSeconds } from "../xdr/outcome.ts";
import { array, base64, contractKey, type Hex, int32, NONE } from "../xdr/values.ts";
import { type ContractOfAsset, type EmittedEvent, feeEvents, operationEvents } from "./emitted-events.ts";
import { INVALID_PARAMS, RpcError, retentionOf } from "./protocol.ts";

const BEFORE_ALL_TRANSACTIONS = int32(0);
const AFTER_ALL_TRANSACTIONS = int32(2);

const eventXdr = (event: EmittedEvent): Hex =>
  NONE + int32(1) + contractKey(event.contract) + int32(1) + NONE + array(event.topics()) + event.value();

export function getTransaction(
  { hash = "" }: { hash?: string },
  view: View,
  contractOf: ContractOfAsset,
): object {
  if (!/^[0-9a-f]{64}$/i.test(hash)) throw new RpcError(INVALID_PARAMS, "incorrect hash");
  const found = view.chain.transaction(hash.toLowerCase());
  const isWithheld = found && view.faults.unservedTransactions?.has(found.hash);
  if (!found || isWithheld || found.ledger < view.elder || found.ledger > view.tip) {
    return { ...retentionOf(view), status: "NOT_FOUND", txHash: hash };
  }

  const noClassicEvents = lacksClassicEvents(view.faults, found.ledger);
  const { charge, refund } = feeEvents(found, contractOf);
  const fees = [BEFORE_ALL_TRANSACTIONS + eventXdr(charge)];
  if (refund) fees.push(AFTER_ALL_TRANSACTIONS + eventXdr(refund));
  const byOperation = (found.failed ? [] : found.operations).map((operation) =>
    noClassicEvents && operation.type !== "invoke" ? [] : operationEvents(operation, found.memo, contractOf),
  );
  return {
    ...retentionOf(view),
    status: found.failed ? "FAILED" : "SUCCESS",
    txHash: hash,
    applicationOrder: found.order,
    feeBump: found.bumpedFee !== undefined,
    envelopeXdr: envelopeXdr(found),
    resultXdr: resultXdr(found),
    resultMetaXdr: base64(TRANSACTION_METADATA),
    events: {
      transactionEventsXdr: noClassicEvents ? [] : fees.map(base64),
      contractEventsXdr: byOperation.map((events) => events.map(eventXdr).map(base64)),
    },
    ledger: found.ledger,
    createdAt: String(unixSeconds(found.closedAt)),
  };
}
