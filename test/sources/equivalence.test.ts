import { expect, test } from "vitest";
import { Random } from "../../libs/dev/simulator/random.ts";
import { depositTraffic } from "../../libs/dev/simulator/traffic.ts";
import { creditsIn } from "../support/truth.ts";
import { eventually, startWorld } from "../support/world.ts";
import { addWallets, depositCount, expectTruth, rpcAlone, WORKERS } from "./support.ts";

const LEDGERS = 12;
const TRANSACTIONS_A_LEDGER = 14;
const CUSTOMERS = [
  { customerRef: "alice", muxedId: 7n, memoText: "alice" },
  { customerRef: "bob", muxedId: 2n ** 63n },
];

/** Reads the seed's history. Before each ledger, `settingsFor` may give settings to restart the poller with. */
async function readHistory(seed, walletCount, settingsFor) {
  const world = await startWorld({
    seed,
    services: ["api", ...WORKERS.slice(1)],
    env: { POLL_INTERVAL_MS: "100" },
  });
  const { chain } = world;
  const assets = ["native", `USDC:${chain.random.account()}`];
  const wallets = await addWallets(world, walletCount, { assets, min_amounts: { native: "0.01" } });
  for (const wallet of wallets) {
    for (const { customerRef, muxedId, memoText } of CUSTOMERS)
      await world.addCustomer(wallet, customerRef, { muxed_id: String(muxedId), memo_text: memoText });
  }
  const transaction = () =>
    depositTraffic(chain.random, { wallet: chain.random.pick(wallets), customers: CUSTOMERS, assets });

  for (let ledger = 0; ledger < LEDGERS; ledger++) {
    const earlier = wallets.flatMap((wallet) => chain.arrivals(wallet)).length;
    chain.close(Array.from({ length: TRANSACTIONS_A_LEDGER }, transaction), new Date(1.8e12 + ledger * 5000));
    const settings = settingsFor(world, ledger);
    if (settings) {
      await world.stop("poller");
      await world.start(["poller"], settings);
    }
    // The newest ledger is left under way, so that a switch can fall in the middle of it.
    await eventually(() => depositCount(world)).toBeGreaterThanOrEqual(earlier);
  }
  await expectTruth(world, ...wallets);
  const deposits = (await world.deposits()).sort((a, b) => a.id.localeCompare(b.id));
  const events = (await world.api.all("/v1/events")).sort((a, b) => a.id.localeCompare(b.id));
  return { deposits, events: events.map(({ id, type, data }) => ({ id, type, data })) };
}

for (const [seed, walletCount] of [
  [11, 1],
  [12, 4],
]) {
  test(`seed ${seed}, ${walletCount} watched: Horizon, RPC and a random mix agree`, async () => {
    const coin = new Random(seed);
    let usesRpc = false;
    const atRandom = (world, ledger) => {
      if (ledger > 0 && coin.chance(0.5)) return undefined;
      usesRpc = !usesRpc;
      return usesRpc ? rpcAlone(world) : {};
    };
    const [horizon, rpc, mixed] = await Promise.all([
      readHistory(seed, walletCount, (_, ledger) => ledger === 0 && {}),
      readHistory(seed, walletCount, (world, ledger) => ledger === 0 && rpcAlone(world)),
      readHistory(seed, walletCount, atRandom),
    ]);
    const credits = horizon.events.filter(({ type }) => type === "deposit.credited");
    expect(credits.length).toBeGreaterThan(100);
    expect(credits).toHaveLength(creditsIn(horizon.deposits).length);
    expect(rpc).toEqual(horizon);
    expect(mixed).toEqual(horizon);
  });
}
