import { Chain, type Transaction } from "../../libs/dev/simulator/chain.ts";
import { startProvider } from "../../libs/dev/simulator/provider.ts";
import { Random } from "../../libs/dev/simulator/random.ts";
import { addAddress } from "../../libs/operations/customers/addresses.ts";
import { addWallet } from "../../libs/operations/wallets/wallets.ts";
import { addEndpoint } from "../../libs/operations/webhooks/endpoints.ts";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { pause } from "../../libs/platform/loop/loop.ts";
import { startReceiver } from "./receiver.ts";
import { Rig, type Servers, until } from "./rig.ts";

export interface LiveRun {
  wallets: number;
  ledgers: number;
  intervalMs: number;
  jitterMs: number;
  /** Payments between strangers in each ledger, beside the one to a watched wallet. */
  otherPayments: number;
  isRateLimited: boolean;
  settings?: Record<string, string>;
}

export interface LiveResult {
  /** From the provider having each payment to its webhook arriving, in rising order. */
  delaysMs: number[];
  requestsPerHour: number;
  jobsPerLedger: number;
}

/** The services are given these to learn when ledgers close. */
const WARM_UP_LEDGERS = 3;
const CUSTOMER_ID = 1n;

/** Closes ledgers in real time under every service, each with one deposit for one of the wallets. */
export async function runLive(servers: Servers, run: LiveRun): Promise<LiveResult> {
  const chain = new Chain({ seed: 1 });
  const random = new Random(4);
  const accounts = (count: number): string[] => Array.from({ length: count }, () => random.account());
  const [wallets, strangers] = [accounts(run.wallets), accounts(100)];
  const payment = (to: string): Transaction => ({
    operations: [
      {
        type: "payment",
        from: random.pick(strangers),
        to,
        muxedId: CUSTOMER_ID,
        asset: "native",
        amount: 10_000_000n,
      },
    ],
  });
  const [provider, receiver] = [await startProvider(chain), await startReceiver()];
  if (run.isRateLimited) provider.faults.rateLimit = { perHour: 3600, burst: 100 };

  const result = await Rig.with(
    servers,
    { STELLAR_HORIZON_URL: provider.url, ...run.settings },
    async (rig) => {
      for (const account of wallets) {
        await addWallet(rig.operator, { account, start_ledger: chain.latestLedger + 1 });
        await addAddress(rig.operator, account, { customer_ref: "customer", muxed_id: CUSTOMER_ID });
      }
      await addEndpoint(rig.operator, { url: receiver.url });
      await rig.start([...SERVICE_NAMES]);
      const jobsSoFar = (): number => rig.processes.find(({ name }) => name === "store-writer")?.commits ?? 0;
      const closedAt = new Map<string, number>();
      let before = { at: 0, requests: 0, jobs: 0 };
      for (let ledger = -WARM_UP_LEDGERS, due = performance.now(); ledger < run.ledgers; ledger++) {
        if (ledger === 0) before = { at: due, requests: provider.requests, jobs: jobsSoFar() };
        const transactions = [
          payment(random.pick(wallets)),
          ...Array.from({ length: run.otherPayments }, () => payment(random.pick(strangers))),
        ];
        const [deposit] = chain.close(transactions).transactions;
        // An event's id begins with its transaction's hash.
        if (ledger >= 0) closedAt.set(`evt_${deposit?.hash.slice(0, 8)}`, performance.now());
        due += run.intervalMs + random.int(2 * run.jitterMs + 1) - run.jitterMs;
        await pause(due - performance.now());
      }
      const requestsPerHour =
        ((provider.requests - before.requests) * 3_600_000) / (performance.now() - before.at);
      await until("every webhook", () => receiver.arrivals.size === run.ledgers + WARM_UP_LEDGERS);
      const delaysMs = [...receiver.arrivals].flatMap(([key, at]) => {
        const since = closedAt.get(/evt_\w{8}/.exec(key)?.[0] ?? "");
        return since === undefined ? [] : at - since;
      });
      return {
        delaysMs: delaysMs.sort((a, b) => a - b),
        requestsPerHour,
        jobsPerLedger: (jobsSoFar() - before.jobs) / run.ledgers,
      };
    },
  );
  receiver.close();
  await provider.close();
  return result;
}
