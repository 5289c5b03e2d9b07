import { expect } from "vitest";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import { expectTruth, keepClosing, providerFindings, startFront, WORKERS } from "./support.ts";

const FAULTS = {
  hangs: () => ({ stallRate: 1 }),
  errs: () => ({ errorRate: 1 }),
  "limits its rate": () => ({ rateLimit: { perHour: 360, burst: 0 } }),
  freezes: (chain) => ({ frozenAt: chain.latestLedger }),
};

/** Has the first provider fail and recover under the default polling. */
async function expectTakeoverAndReturn(faultOf, spareIsRpc) {
  const world = await startWorld({ services: ["api"], providers: 2, env: { POLL_INTERVAL_MS: "" } });
  const [first, second] = world.providers;
  const wallet = await world.addWallet();
  let spareReads = 0;
  const spare = await startFront((path, posted) => {
    if (path.includes("/payments") || posted.includes("getTransaction")) spareReads++;
    return second.url;
  });
  const poller = await world.start(WORKERS, {
    STELLAR_HORIZON_URL: spareIsRpc ? first.url : `${first.url},${spare}`,
    STELLAR_SOROBAN_RPC_URL: spareIsRpc ? `${spare}/rpc` : "",
  });
  const pay = async () => {
    const { hash } = world.pay(wallet);
    await eventually(() => world.api.all(`/v1/deposits?tx_hash=${hash}`)).toHaveLength(1);
  };
  keepClosing(() => world.pay(world.chain.random.account()), 1000);
  await pay();

  spareReads = 0;
  Object.assign(first.faults, faultOf(world.chain));
  await pay();
  expect(spareReads).toBeGreaterThan(0);
  const name = `Horizon ${new URL(first.url).host}`;
  await eventually(() => providerFindings(world)).toEqual([expect.stringContaining(name)]);
  expect((await fetch(`${poller.url}/health`)).status).toBe(200);

  first.heal();
  await eventually(() => providerFindings(world)).toEqual([]);
  await pay();
  spareReads = 0;
  await pay();
  expect(spareReads).toBe(0);
  await expectTruth(world, wallet);
}

for (const [fault, faultOf] of Object.entries(FAULTS)) {
  const spareIsRpc = fault === "errs" || fault === "freezes";
  concurrently(`${spareIsRpc ? "RPC" : "a second Horizon"} takes over while the first ${fault}`, () =>
    expectTakeoverAndReturn(faultOf, spareIsRpc),
  );
}

concurrently(
  "providers on another network are refused by name, and with none left the process stays live",
  async () => {
    const world = await startWorld({ services: ["api"], rpc: true });
    const wallet = await world.addWallet();
    world.provider.faults.passphrase = "Another network";
    world.pay(wallet);
    const poller = await world.start(WORKERS);
    const { host } = new URL(world.provider.url);
    await eventually(async () => (await providerFindings(world)).sort()).toEqual(
      ["Horizon", "RPC"].map(
        (kind) => `${kind} ${host} is on another network: its passphrase is "Another network"`,
      ),
    );
    expect(await world.deposits()).toEqual([]);
    for (const url of [poller.url, world.url]) expect((await fetch(`${url}/health`)).status).toBe(200);
    world.provider.heal();
    await expectTruth(world, wallet);
  },
);
