// The deposit rules, stated a second time. Nothing here may import the product's own.

const decimal = (stroops) => `${stroops / 10_000_000n}.${String(stroops % 10_000_000n).padStart(7, "0")}`;

function stroopsIn(amount = "0") {
  const [whole, fraction = ""] = amount.split(".");
  return BigInt(whole + fraction.padEnd(7, "0"));
}

function ownerOf({ muxedId, memo }, wallet, customers) {
  const withId = (digits) => customers.find((customer) => customer.muxed_id === digits);
  if (muxedId !== null) return { customer: withId(String(muxedId)) };
  if (memo?.type === "id") return { customer: withId(String(memo.value)) };
  if (memo?.type !== "text") return {};
  const customer = customers.find(({ memo_text }) => memo_text && memo.value.equals(Buffer.from(memo_text)));
  if (customer) return { customer };
  return { [wallet.numeric_text_memos ? "customer" : "suggested"]: withId(memo.value.toString("latin1")) };
}

function quarantineReason({ asset, amount, from, muxedId, memo }, wallet, customer) {
  if (!wallet.assets.includes(asset)) return "asset_not_accepted";
  if (amount < stroopsIn(wallet.min_amounts[asset])) return "below_minimum";
  if (from === wallet.account) return "self_payment";
  if (muxedId === null && (!memo || memo.value.length === 0)) return "no_memo";
  return customer ? null : "unknown_customer";
}

function memoFields(memo) {
  if (!memo) return { memo_type: "none", memo: null, memo_bytes: null };
  if (memo.type === "id") return { memo_type: "id", memo: String(memo.value), memo_bytes: null };
  const base64 = memo.value.toString("base64");
  return memo.type === "text"
    ? { memo_type: "text", memo: memo.value.toString(), memo_bytes: base64 }
    : { memo_type: memo.type, memo: base64, memo_bytes: null };
}

/** What the API should show, less ids, for a wallet and customers given in the API's own form. */
export function expectedDeposits(chain, wallet, customers) {
  const arrivals = chain.arrivals(wallet.account).filter(({ ledger }) => ledger >= wallet.start_ledger);
  return comparable(
    arrivals.map((arrival) => {
      const { customer, suggested } = ownerOf(arrival, wallet, customers);
      const { outerHash, closedAt } = chain.transaction(arrival.txHash);
      return {
        wallet: wallet.account,
        status: "confirmed",
        attributed: customer !== undefined,
        quarantine_reason: quarantineReason(arrival, wallet, customer),
        dismissed: false,
        possibly_settled: false,
        customer_ref: customer?.customer_ref ?? null,
        suggested_customer_ref: suggested?.customer_ref ?? null,
        metadata: customer?.metadata ?? null,
        asset: arrival.asset,
        amount: decimal(arrival.amount),
        amount_stroops: String(arrival.amount),
        from: arrival.from,
        muxed_id: arrival.muxedId?.toString() ?? null,
        ...memoFields(arrival.memo),
        tx_hash: arrival.txHash,
        outer_tx_hash: outerHash === arrival.txHash ? null : outerHash,
        operation_id: String(arrival.operationId),
        operation_index: arrival.operationIndex,
        ledger: arrival.ledger,
        ledger_closed_at: closedAt.toISOString().replace(/\.\d+/, ""),
      };
    }),
  );
}

const sortKey = ({ operation_id, asset, amount, muxed_id, from }) =>
  [operation_id.padStart(20, "0"), asset, amount, muxed_id, from].join();

/** Deposits without their ids, in chain order and in a fixed order within one operation. */
export const comparable = (deposits) =>
  deposits.map(({ id: _id, ...rest }) => rest).sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));

/** The truth under a wallet's present settings and customers. */
export const truthOf = async ({ api, chain }, account) =>
  expectedDeposits(
    chain,
    await api.must("GET", `/v1/wallets/${account}`),
    await api.all(`/v1/wallets/${account}/addresses`),
  );

/** What is recorded, in the form that `truthOf` gives. */
export const recorded = async (world, account) => comparable(await world.deposits(account));

export const creditsIn = (deposits) => deposits.filter((deposit) => deposit.quarantine_reason === null);
