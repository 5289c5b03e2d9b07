import { StrKey } from "@stellar/stellar-sdk/base";
import type { ClosedTransaction, Memo, Operation, Transfer } from "../model.ts";
import { counterpartOf, feeAccountOf, feeChargedOf, paymentsOf, withIssuerRule } from "../operations.ts";
import { BALANCE_ID, POOL_ID } from "../xdr/envelope.ts";
import { type Hex, scVal } from "../xdr/values.ts";

/** Encoding is put off until an event is asked for: most never are. */
export interface EmittedEvent {
  contract: string;
  topics(): Hex[];
  value(): Hex;
}

export type ContractOfAsset = (asset: string) => string;

/** A transfer with the id that its event carries: a muxed id, or else a classic memo. */
type Movement = Transfer & { memo?: Memo };

const BALANCE_ADDRESS = StrKey.encodeClaimableBalance(Buffer.from(`00${BALANCE_ID}`, "hex"));
const POOL_ADDRESS = StrKey.encodeLiquidityPool(Buffer.from(POOL_ID, "hex"));
/** A contract call is charged this much too much, and refunded after the ledger's last transaction. */
const UNUSED_RESOURCE_FEE = 12_345;

type Side = { asset: string; amount: bigint };

const trade = (taker: string, maker: string, given: Side, taken: Side): Movement[] => [
  { type: "transfer", from: taker, to: maker, asset: given.asset, amount: given.amount },
  { type: "transfer", from: maker, to: taker, asset: taken.asset, amount: taken.amount },
];

function classicMovements(operation: Operation, memo: Memo | undefined): Movement[] {
  switch (operation.type) {
    case "claim_balance":
      return [{ ...operation, type: "transfer", from: BALANCE_ADDRESS, memo }];
    case "pool_withdraw":
      return [operation, counterpartOf(operation)].map(({ asset, amount }) => {
        return { type: "transfer", from: POOL_ADDRESS, to: operation.to, asset, amount, memo };
      });
    case "offer_fill":
      return trade(operation.taker, operation.maker, operation, counterpartOf(operation));
    default: {
      const delivery = paymentsOf(operation).map((payment) => ({ ...payment, memo }));
      if (!("maker" in operation) || !operation.maker) return delivery;
      return [...trade(operation.from, operation.maker, counterpartOf(operation), operation), ...delivery];
    }
  }
}

function routingId({ type, muxedId, memo }: Movement): Hex | undefined {
  if (type === "burn" || type === "clawback") return undefined;
  if (muxedId !== undefined) return scVal.u64(muxedId);
  if (!memo) return undefined;
  if (memo.type === "id") return scVal.u64(memo.value);
  return memo.type === "text" ? scVal.string(memo.value) : scVal.bytes(memo.value);
}

const assetEvent = (movement: Movement, contractOf: ContractOfAsset): EmittedEvent => ({
  contract: contractOf(movement.asset),
  topics() {
    const { type, from = "", to = "", asset } = movement;
    const parties = { transfer: [from, to], mint: [to], burn: [from], clawback: [from] }[type];
    return [scVal.symbol(type), ...parties.map(scVal.address), scVal.string(asset)];
  },
  value() {
    const amount = scVal.i128(movement.amount);
    const id = routingId(movement);
    return id === undefined ? amount : scVal.map({ amount, to_muxed_id: id });
  },
});

export function operationEvents(
  operation: Operation,
  memo: Memo | undefined,
  contractOf: ContractOfAsset,
): EmittedEvent[] {
  if (operation.type !== "invoke") {
    return classicMovements(operation, memo).map((movement) =>
      assetEvent(withIssuerRule(movement), contractOf),
    );
  }
  // Other contracts' events come first, so a transfer's position differs from the one Horizon shows.
  const custom = (operation.events ?? []).map(({ contract, topics, value }) => ({
    contract,
    topics: () => topics.map((topic) => topic.toXdr("hex")),
    value: () => value.toXdr("hex"),
  }));
  return [...custom, ...paymentsOf(operation).map((transfer) => assetEvent(transfer, contractOf))];
}

export function feeEvents(
  transaction: ClosedTransaction,
  contractOf: ContractOfAsset,
): { charge: EmittedEvent; refund: EmittedEvent | undefined } {
  const fee = (stroops: number): EmittedEvent => ({
    contract: contractOf("native"),
    topics: () => [scVal.symbol("fee"), scVal.address(feeAccountOf(transaction))],
    value: () => scVal.i128(BigInt(stroops)),
  });
  const unused = transaction.operations[0]?.type === "invoke" ? UNUSED_RESOURCE_FEE : 0;
  return { charge: fee(feeChargedOf(transaction) + unused), refund: unused > 0 ? fee(-unused) : undefined };
}
