import { depositTraffic } from "../../libs/simulator/traffic.ts";

const LEDGER_INTERVAL_MS = 400;
const CUSTOMER_IDS = [0n, 7n, 1001n, 2n ** 53n + 1n];

/** Watches new wallets, and returns the means to close ledgers that pay them. */
export async function prepareTraffic({ api, chain, owned }, walletCount) {
  const assets = ["native", `USDC:${chain.random.account()}`];
  const wallets = Array.from({ length: walletCount }, () => chain.random.account());
  const customers = CUSTOMER_IDS.map((muxedId, index) => ({
    customerRef: `customer-${index}`,
    muxedId,
    memoText: `invoice ${index}`,
  }));
  for (const account of wallets) {
    const wallet = { account, assets, min_amounts: { native: "0.01" }, start_ledger: chain.firstLedger };
    await api.must("POST", "/v1/wallets", wallet);
    for (const { customerRef, muxedId, memoText } of customers) {
      const address = { customer_ref: customerRef, muxed_id: String(muxedId), memo_text: memoText };
      await api.must("POST", `/v1/wallets/${account}/addresses`, address);
    }
  }

  let timer: NodeJS.Timeout | undefined;
  const traffic = {
    wallets,
    /** Closes a ledger with this many transactions for each wallet. */
    close: (length) =>
      chain.close(
        wallets.flatMap((wallet) =>
          Array.from({ length }, () => depositTraffic(chain.random, { wallet, customers, assets })),
        ),
      ),
    start() {
      timer = setInterval(() => traffic.close(chain.random.int(5)), LEDGER_INTERVAL_MS);
    },
    stop: () => clearInterval(timer),
  };
  return owned(traffic, traffic.stop);
}
