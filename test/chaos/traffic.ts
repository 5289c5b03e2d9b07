import { depositTraffic } from "../../libs/dev/simulator/traffic.ts";
import { truthOf } from "../support/truth.ts";
import { openMarket } from "./trade-traffic.ts";

const LEDGER_INTERVAL_MS = 400;
const BACKLOG = 250;
const CUSTOMER_IDS = [0n, 7n, 1001n, 2n ** 53n + 1n];

/** Watches new wallets and a contract, and returns the means to close ledgers that use them. */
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

  const contract = chain.random.contract();
  await api.must("POST", "/v1/contracts", { contract_id: contract, start_ledger: chain.firstLedger });
  let market = openMarket(chain, contract);

  const several = (length, make) => Array.from({ length }, make);
  let timer: NodeJS.Timeout | undefined;
  let ofEarlierEpochs = [];
  const traffic = {
    wallets,
    contract,
    /** Where the API shows each. */
    streams: [...wallets.map((wallet) => `/v1/wallets/${wallet}`), `/v1/contracts/${contract}`],
    /** Hashes of the transactions that a changed history has dropped or failed, if only for a while. */
    undone: new Set(),
    /** Tests of a repair, one from each fault that gives the verifier something to record. */
    excuses: [],
    isOrdered: (transaction) => market.isOrdered(transaction),
    /** This many transactions for each wallet and some trades, none of which depends on another. */
    unordered: (length) => [
      ...wallets.flatMap((wallet) =>
        several(length, () => depositTraffic(chain.random, { wallet, customers, assets })),
      ),
      ...several(length >> 2, market.passerBy),
    ],
    /** Closes a ledger of those, and of the market's own calls. */
    close: (length) =>
      chain.close([...traffic.unordered(length), ...several(Math.ceil(length / 4), market.next)]),
    /** More than a page: of each wallet, or of the network payments, which are read for more than two. */
    closeBacklog: () => traffic.close(Math.ceil(BACKLOG / (wallets.length > 2 ? wallets.length : 1))),
    start(intervalMs = LEDGER_INTERVAL_MS) {
      timer = setInterval(() => traffic.close(chain.random.int(1 + 8 / wallets.length)), intervalMs);
    },
    stop: () => clearInterval(timer),
    trueDeposits: async () => [
      ...ofEarlierEpochs,
      ...(await Promise.all(wallets.map((wallet) => truthOf({ api, chain }, wallet)))).flat(),
    ],
    async reset() {
      ofEarlierEpochs = await traffic.trueDeposits();
      chain.reset();
      market = openMarket(chain, contract);
    },
  };
  return owned(traffic, traffic.stop);
}
