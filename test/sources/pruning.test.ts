import { expect } from "vitest";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import { addWallets, depositCount, expectTruth, gapsOf, SOURCES, startFront, WORKERS } from "./support.ts";

/** Pays three times, and has the provider prune all but the last. */
function payAndPrune(world, wallet, { faults }) {
  world.pay(wallet);
  world.pay(wallet);
  faults.elderLedger = world.pay(wallet).ledger;
}

/** A URL whose first few pages of payments come from the odd backend. */
function frontWith(odd, pages, usual) {
  let left = pages;
  return startFront((path) => (path.includes("/payments") && left-- > 0 ? odd : usual.url));
}

for (const [source, walletCount] of [
  ["Horizon", 1],
  ["RPC", 1],
  ["Horizon", 3],
]) {
  concurrently(
    `${source}, ${walletCount} watched: deposits flow past a gap, which is filled when history appears`,
    async () => {
      const world = await startWorld({ services: ["api"] });
      const [wallet] = await addWallets(world, walletCount);
      payAndPrune(world, wallet, world.provider);
      await world.start(WORKERS, SOURCES[source](world));
      await eventually(() => gapsOf(world, wallet)).toEqual([{ from_ledger: 1000, to_ledger: 1002 }]);
      world.pay(wallet);
      await eventually(() => depositCount(world)).toBe(2);
      world.provider.heal();
      await expectTruth(world, wallet);
    },
  );
}

concurrently("a gap is filled once the provider with the history is back", async () => {
  const world = await startWorld({ services: ["api"], providers: 2 });
  const [pruned, archive] = world.providers;
  const wallet = await world.addWallet();
  payAndPrune(world, wallet, pruned);
  archive.faults.errorRate = 1;
  await world.start(WORKERS);
  await eventually(() => gapsOf(world, wallet)).toHaveLength(1);
  archive.heal();
  await expectTruth(world, wallet);
});

for (const isResuming of [false, true]) {
  concurrently(
    `a pruned backend behind one URL hides nothing ${isResuming ? "after a record" : "on the first read"}`,
    async () => {
      const world = await startWorld({ services: ["api"], providers: 2 });
      const [full, pruned] = world.providers;
      const wallet = await world.addWallet();
      if (isResuming) {
        world.pay(wallet);
        const workers = await world.start(WORKERS);
        await world.caughtUp(wallet);
        await workers.stop();
      }
      payAndPrune(world, wallet, pruned);
      await world.start(WORKERS, {
        STELLAR_HORIZON_URL: await frontWith(pruned.url, isResuming ? 3 : 1, full),
      });
      await expectTruth(world, wallet);
    },
  );
}

for (const answer of ["a 404", "a lagging page"]) {
  concurrently(`${answer} from the archive does not let the pruned provider skip its history`, async () => {
    const world = await startWorld({ services: ["api"], providers: 3 });
    const [pruned, archive, lagging] = world.providers;
    const wallet = await world.addWallet();
    payAndPrune(world, wallet, pruned);
    lagging.faults.frozenAt = world.chain.firstLedger;
    const front = await frontWith(answer === "a 404" ? 404 : lagging.url, 1, archive);
    await world.start(WORKERS, { STELLAR_HORIZON_URL: `${pruned.url},${front}` });
    await expectTruth(world, wallet);
    expect(await depositCount(world)).toBe(3);
  });
}
