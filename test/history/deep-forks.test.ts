import { expect, vi } from "vitest";
import { Checkpoints } from "../../libs/pipeline/poll/checkpoints.ts";
import { checkHistory } from "../../libs/pipeline/verify/check-history.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, WITHOUT_VERIFIER } from "../support/world.ts";
import { checkAfterPoller, recordUnchecked, serveInstead, startBooks, verify } from "./support.ts";

const INGEST = ["poller", "attributor", "store-writer"];

/** The hashes are the true chain's. The page for an old ledger came from a fork, with 666 stroops in place of 2. */
async function startFalseBackfill({ notice = checkHistory, ...options } = {}) {
  const books = await startBooks({ services: INGEST, ...options });
  const { world, chain, wallet } = books;
  const shared = books.pay(1).ledger;
  await books.matchesChain();
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: true });
  await world.stop("poller");
  const forged = chain.branch();
  books.pay(2);
  books.closeEmpty(3000);
  forged.close([books.paying(666)]);
  while (forged.latestLedger < chain.latestLedger) forged.close();
  const other = await world.addWallet({ start_ledger: chain.latestLedger });
  await world.start(INGEST);
  await world.caughtUp(other);
  await world.stop("poller");

  const wrong = await serveInstead(world.provider, forged);
  await recordUnchecked(books, shared + 1, shared + 1);
  expect(await books.statuses()).toEqual({ 1: "confirmed", 666: "confirmed" });
  await notice(world.context);
  return {
    ...books,
    async recovers() {
      await serveInstead(wrong, chain);
      await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: false });
      await world.start([...INGEST, "verifier"]);
      await eventually(books.statuses, 40_000).toEqual({ 1: "confirmed", 2: "confirmed", 666: "reversed" });
    },
  };
}

concurrently("when a halt lifts, everything after the last shared hash is read again", async () => {
  const books = await startFalseBackfill();
  expect(await books.state()).toBe("halted");
  await books.recovers();
});

concurrently("when a dispute ends, everything after the last shared hash is read again", async () => {
  const books = await startFalseBackfill({ providers: 2 });
  expect(await books.findings("providers_disagree")).toHaveLength(1);
  await books.recovers();
});

concurrently("a fork that only the poller saw is read again too", async () => {
  const books = await startFalseBackfill({
    async notice(context) {
      const { pool } = context;
      await pool.freshHeads();
      expect(await new Checkpoints(context).ceiling(pool.providers[0], true)).toBe(0);
    },
  });
  await books.recovers();
});

concurrently("a poller opens no dispute over a hash that the verifier has just dropped", async () => {
  const books = await startBooks({ services: INGEST });
  const { world, chain, wallet } = books;
  const { pool } = world.context;
  const shared = books.pay(1).ledger;
  await world.caughtUp(wallet);
  books.pay(2);
  await world.caughtUp(wallet);
  await world.stop("poller");
  chain.rewind(shared);
  books.closeEmpty(3);
  await pool.freshHeads();
  const [provider] = pool.providers;
  vi.spyOn(provider, "ledger").mockImplementationOnce(async (sequence) => {
    await checkHistory(world.context);
    return provider.ledger(sequence);
  });
  expect(await new Checkpoints(world.context).ceiling(provider)).toBe(0);
  expect(await books.audited("history.rewind")).toHaveLength(1);
  expect(await books.audited("history.dispute")).toEqual([]);
});

concurrently("a halt that lifts leaves alone old history that no provider could give again", async () => {
  const books = await startBooks({ services: WITHOUT_VERIFIER });
  const { world, chain, wallet } = books;
  books.pay(1);
  await books.matchesChain();
  await world.sql("update deposits set recorded_at = now() - interval '1 month'");
  books.closeEmpty(500);
  books.pay(2);
  await world.caughtUp(wallet);
  const restarted = chain.branch();
  restarted.reset();
  const wrong = await serveInstead(world.provider, restarted);
  await checkAfterPoller(books);
  expect(await books.state()).toBe("halted");

  (await serveInstead(wrong, chain)).faults.elderLedger = chain.latestLedger - 300;
  await verify(world);
  await world.caughtUp(wallet);
  expect(await books.state()).toBe("active");
  expect([...(await books.findings("gap")), ...(await books.findings("deposits_in_doubt"))]).toEqual([]);
});

concurrently(
  "a credit is reversed once, though its payment comes back as pending and goes again",
  async () => {
    const books = await startBooks({ env: { CONFIRMATION_DEPTH: "3" } });
    const { chain } = books;
    const { ledger, submitted } = books.pay(1);
    books.closeEmpty(3);
    await eventually(books.statuses).toEqual({ 1: "confirmed" });
    const dropFrom = async (first) => {
      const tip = chain.latestLedger;
      chain.rewind(first - 1);
      books.closeEmpty(tip - first + 2);
      await eventually(books.statuses, 30_000).toEqual({ 1: "reversed" });
    };
    await dropFrom(ledger);
    const { sequence } = chain.close([submitted]);
    await eventually(books.statuses).toEqual({ 1: "pending" });
    await dropFrom(sequence);
    expect(await books.written("deposit.reversed")).toEqual([1]);
  },
);

concurrently("a paused wallet's doubts do not hold up another wallet's reversal", async () => {
  const books = await startBooks({ services: WITHOUT_VERIFIER });
  const { world, chain, wallet } = books;
  const paused = await world.addWallet();
  const shared = chain.close().sequence;
  await world.caughtUp(wallet, paused);
  chain.close(Array.from({ length: 11 }, () => ({ operations: Array(100).fill(world.payment(paused)) })));
  books.pay(2);
  await world.caughtUp(wallet, paused);
  await world.api.must("PATCH", `/v1/wallets/${paused}`, { paused: true });
  chain.rewind(shared);
  books.closeEmpty(3);
  await checkAfterPoller(books);
  await world.caughtUp(wallet);
  await verify(world);
  expect(await books.statuses()).toEqual({ 2: "reversed" });
});
