import { expect } from "vitest";
import { Chain } from "../../libs/dev/simulator/chain.ts";
import { startProvider } from "../../libs/dev/simulator/provider.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import { keepClosing, providerFindings, startFront, WORKERS } from "./support.ts";

concurrently(
  "another chain's fallback stays refused through an error at a poller's start, and a long outage",
  async () => {
    const world = await startWorld({ services: ["api"], env: { POLL_INTERVAL_MS: "200" } });
    const wallet = await world.addWallet();
    const other = new Chain({ seed: 2, firstLedger: 5000 });
    other.close([{ operations: [world.payment(wallet, { amount: 666n })] }]);
    const fallback = await startProvider(other);
    onTestFinished(() => fallback.close());
    let errors = 0;
    const first = await startFront(() => (errors-- > 0 ? 503 : world.provider.url));
    const env = { STELLAR_HORIZON_URL: `${first},${fallback.url}` };
    keepClosing(() => [world.chain.close(), other.close()], 1000);
    const amounts = async () =>
      (await world.deposits(wallet)).map(({ amount_stroops }) => amount_stroops).sort();
    const pay = async (amount, expected) => {
      world.pay(wallet, { amount });
      await eventually(amounts, 30_000).toEqual(expected);
    };
    const before = await world.start(WORKERS, env);
    await pay(1n, ["1"]);
    await before.stop();

    errors = 1;
    await world.start(WORKERS, env);
    await pay(2n, ["1", "2"]);
    const ledgersOn = (count) =>
      eventually(() => world.chain.latestLedger, 30_000).toBeGreaterThan(world.chain.latestLedger + count);
    await ledgersOn(3);
    errors = Infinity;
    await ledgersOn(18);
    expect(await providerFindings(world)).toContainEqual(
      expect.stringContaining("holds no ledger that links it"),
    );
    errors = 0;
    await pay(3n, ["1", "2", "3"]);
  },
);

concurrently("contracts go on after a downtime longer than RPC's retention, beside a Horizon", async () => {
  const world = await startWorld({ services: ["api"], rpc: true, providers: 2 });
  const [horizon, rpc] = world.providers;
  const env = {
    STELLAR_HORIZON_URL: horizon.url,
    STELLAR_SOROBAN_RPC_URL: rpc.rpcUrl,
    POLL_INTERVAL_MS: "200",
  };
  const contract = await world.addContract();
  world.chain.close();
  const first = await world.start([...WORKERS, "verifier"], env);
  await world.caughtUp(contract);
  await first.stop();
  for (let count = 0; count < 60; count++) world.chain.close();
  rpc.faults.elderLedger = world.chain.latestLedger - 20;
  keepClosing(() => world.chain.close(), 1000);
  await world.start([...WORKERS, "verifier"], env);
  await eventually(() => world.cursorLedger(contract), 35_000).toBeGreaterThan(world.chain.latestLedger + 3);
});
