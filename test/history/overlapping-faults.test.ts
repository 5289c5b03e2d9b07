// A shallow change of history, while a provider is also wrong in some deeper way.
import { expect } from "vitest";
import { checkHistory } from "../../libs/pipeline/verify/check-history.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually } from "../support/world.ts";
import { recordUnchecked, serveInstead, startBooks } from "./support.ts";

const INGEST = ["poller", "attributor", "store-writer"];

/** Deposits of 1 and 2 stroops are stored. With nothing running, that of 2 is then replaced by one of 4. */
async function startUnseenChange({ ledgersWhileDown = 0, ...options }) {
  const books = await startBooks({ services: INGEST, ...options });
  const { world, chain } = books;
  const shared = books.pay(1).ledger;
  await books.matchesChain();
  await world.stop("poller");
  books.closeEmpty(ledgersWhileDown);
  const { ledger } = books.pay(2);
  await world.start(INGEST);
  await books.matchesChain();
  chain.close();
  await world.caughtUp(books.wallet);
  await world.stop("poller");
  chain.rewind(ledger - 1);
  books.pay(4);
  books.closeEmpty(3);

  const other = chain.branch();
  other.reset();
  return {
    ...books,
    shared,
    /** A chain that shares no hash with the stored one. */
    other,
    async stray(provider, tip = chain.latestLedger) {
      while (other.latestLedger < tip) other.close();
      const wrong = await serveInstead(provider, other);
      await checkHistory(world.context);
      return wrong;
    },
    async recovers(besides = {}) {
      await world.start([...INGEST, "verifier"]);
      const statuses = { 1: "confirmed", 2: "reversed", 4: "confirmed", ...besides };
      await eventually(books.statuses, 40_000).toEqual(statuses);
      expect(await books.written("deposit.credited")).toEqual([1, 2, 4]);
    },
  };
}

concurrently(
  "providers that differ on its depth are in dispute, and the loser's deposit is not credited",
  async () => {
    const books = await startUnseenChange({ providers: 2 });
    const { world, chain, other, shared } = books;
    while (other.latestLedger < shared - 1) other.close();
    other.close([{ operations: [world.payment(chain.random.account())] }, books.paying(666)]);
    const wrong = await books.stray(world.providers[0]);
    expect(await books.state()).toBe("active");
    expect(await books.findings("providers_disagree")).toHaveLength(1);

    await recordUnchecked(books, shared, shared);
    expect(await books.statuses()).toMatchObject({ 666: "pending" });

    await serveInstead(wrong, chain);
    await books.recovers({ 666: "reversed" });
  },
);

concurrently("it does not keep a halt from lifting, however far apart the stored hashes are", async () => {
  const books = await startUnseenChange({ ledgersWhileDown: 150 });
  const wrong = await books.stray(books.world.provider);
  await checkHistory(books.world.context);
  expect(await books.state()).toBe("halted");
  expect(await books.audited("history.resume")).toEqual([]);
  await serveInstead(wrong, books.chain);
  await books.recovers();
});

concurrently("a provider whose tip has fallen does not turn it into a halt", async () => {
  const books = await startUnseenChange({
    providers: 2,
    prepare({ chain, providers }) {
      for (let closed = 0; closed < 300; closed++) chain.close();
      for (const { faults } of providers) faults.elderLedger = chain.latestLedger - 150;
    },
  });
  const { world, other } = books;
  await books.stray(world.providers[1], other.latestLedger);
  expect(await books.state()).toBe("active");
  await books.recovers();
});
