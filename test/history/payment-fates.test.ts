import { expect, test } from "vitest";
import { eventually } from "../support/world.ts";
import { startDocumentedReceiver } from "../webhooks/documented-receiver.ts";
import { startBooks } from "./support.ts";

/** One change of history does everything that can happen to a payment, and a later ledger undoes two of them. */
async function everyFate(books) {
  const { world, chain, paying, written } = books;
  const documented = await startDocumentedReceiver(world);
  const shared = books.pay(1).ledger;
  await books.matchesChain();
  const [first, second, moved] = [paying(2), paying(4, "bob"), paying(8)];
  const [bumped, gone, failing] = [paying(16, "bob", { feeBump: true }), paying(32), paying(64, "bob")];
  for (const transactions of [[first, second], [moved, bumped], [gone, failing], []])
    chain.close(transactions);
  await eventually(documented.balances).toEqual({ alice: "43", bob: "84" });
  const before = Object.fromEntries(
    (await world.deposits(books.wallet)).map((each) => [each.amount_stroops, each]),
  );

  chain.rewind(shared);
  failing.failed = true;
  for (const transactions of [[second, first], [paying(128), bumped], [failing], [], [moved]])
    chain.close(transactions);
  await books.matchesChain();
  expect(await books.deposit(2)).toMatchObject({ id: before[2].id, operation_id: before[4].operation_id });
  expect(await books.deposit(4)).toMatchObject({ id: before[4].id, operation_id: before[2].operation_id });
  expect(await books.deposit(8)).toMatchObject({ id: before[8].id, ledger: chain.latestLedger });
  expect(await books.deposit(16)).toMatchObject({ id: before[16].id });
  expect((await books.deposit(16)).outer_tx_hash).not.toBe(before[16].outer_tx_hash);
  expect(await books.statuses()).toMatchObject({ 32: "reversed", 64: "reversed" });
  expect(await written("deposit.reversed")).toEqual([32, 64]);
  const evidence = (await books.audited("deposit.reverse")).map(({ subject, detail }) => [
    subject,
    detail.evidence,
  ]);
  expect(Object.fromEntries(evidence)).toEqual({
    [before[32].id]: expect.stringContaining("in no other"),
    [before[64].id]: expect.stringContaining("failed"),
  });
  await eventually(documented.balances).toEqual(await books.trueBalances());

  failing.failed = false;
  chain.rewind(shared + 2);
  for (const transactions of [[], [], [moved], [failing, gone]]) chain.close(transactions);
  await books.matchesChain();
  await eventually(documented.balances).toEqual({ alice: "171", bob: "84" });
  expect(await written("deposit.reinstated")).toEqual([32, 64]);
  expect(await written("deposit.credited")).toEqual([1, 2, 4, 8, 16, 32, 64, 128]);
  expect(await world.deposits(books.wallet)).toHaveLength(8);
  expect((await world.api.get("/health/indexer")).body).toMatchObject({ dead_letters: 0, findings: [] });
}

test("payments that move, swap, vanish, fail, appear and return leave the receiver's books right", async () => {
  const fromHorizon = async () => everyFate(await startBooks());
  const fromRpc = async () => everyFate(await startBooks({ rpc: true, env: { STELLAR_HORIZON_URL: "" } }));
  const fromSharedFeed = async () => {
    const books = await startBooks();
    for (let added = 0; added < 3; added++) await books.world.addWallet();
    await everyFate(books);
  };
  await Promise.all([fromHorizon(), fromRpc(), fromSharedFeed()]);
});
