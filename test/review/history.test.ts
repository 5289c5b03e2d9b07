// Each test states the right result, and fails while the fault is open.
import { expect } from "vitest";
import { checkHistory } from "../../libs/history/check-history.ts";
import { Checkpoints } from "../../libs/history/checkpoints.ts";
import { recordUnvouched, serveInstead, startBooks, verify } from "../history/support.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, WITHOUT_VERIFIER } from "../support/world.ts";

const INGEST = ["poller", "attributor", "store-writer"];

concurrently("a fork that only the poller saw is read again too", async () => {
  const books = await startBooks({ services: INGEST });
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
  await recordUnvouched(books, shared + 1, shared + 1);
  const { db, pool, log } = world.context;
  await pool.freshHeads();
  expect(await new Checkpoints(db, pool, log).ceiling(pool.members[0], true)).toBe(0);
  expect(await world.sql("select is_check_wanted from installation")).toEqual([{ is_check_wanted: true }]);

  await serveInstead(wrong, chain);
  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: false });
  await world.start([...INGEST, "verifier"]);
  await eventually(books.statuses, 25_000).toEqual({ 1: "confirmed", 2: "confirmed", 666: "reversed" });
});

async function dismissAndMend({ world, wallet }) {
  await eventually(() => world.api.all("/v1/dead-letters")).toHaveLength(1);
  const [{ id }] = await world.api.all("/v1/dead-letters");
  await world.api.must("POST", `/v1/dead-letters/${id}/dismiss`, { note: "credited by hand" });
  await world.caughtUp(wallet);
  world.provider.heal();
}

concurrently("a dismissed letter without a position holds its payment in another ledger", async () => {
  const books = await startBooks({ services: WITHOUT_VERIFIER });
  const { world, chain, wallet } = books;
  const { hash, ledger, submitted } = books.pay(1);
  world.provider.faults.mangle = (record) => ({
    ...record,
    ...(record.transaction_hash === hash && { paging_token: "?", id: "?" }),
  });
  books.pay(2);
  await dismissAndMend(books);
  chain.rewind(ledger - 1);
  books.closeEmpty(3);
  chain.close([submitted]);
  await checkHistory(world.context);
  await world.caughtUp(wallet);
  expect((await books.deposit(1)).quarantine_reason).toBe("possibly_settled");
});

concurrently("a reversed deposit whose return was settled by hand is not reinstated unaided", async () => {
  const books = await startBooks({ services: WITHOUT_VERIFIER });
  const { world, chain, wallet } = books;
  const { ledger, submitted } = books.pay(1);
  await world.caughtUp(wallet);
  chain.rewind(ledger - 1);
  books.closeEmpty(3);
  await checkHistory(world.context);
  await world.caughtUp(wallet);
  await verify(world);
  expect(await books.statuses()).toEqual({ 1: "reversed" });
  world.provider.faults.mangle = (record) => ({ ...record, amount: "?" });
  chain.close([submitted]);
  await dismissAndMend(books);
  await world.cli("replay", wallet);
  expect(await books.written("deposit.reinstated")).toEqual([]);
});
