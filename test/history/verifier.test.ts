import { expect } from "vitest";
import { KeyMarket, tradeTruth } from "../../libs/dev/simulator/creator-keys.ts";
import { checkHistory } from "../../libs/pipeline/verify/check-history.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, WITHOUT_VERIFIER } from "../support/world.ts";
import { modelsOf } from "../trades/support.ts";
import { startBooks } from "./support.ts";

concurrently("a change with no new ledger after it is noticed by the verifier's own check", async () => {
  const books = await startBooks();
  const { chain } = books;
  const { ledger } = books.pay(1);
  books.pay(2);
  await books.matchesChain();
  const [, [kept]] = chain.rewind(ledger - 1);
  chain.close([books.paying(4)]);
  chain.close([kept]);
  await eventually(books.statuses, 30_000).toEqual({ 1: "reversed", 2: "confirmed", 4: "confirmed" });
  expect(await books.audited("history.rewind")).toMatchObject([
    { detail: { from_ledger: ledger, deposits: 2 } },
  ]);
});

concurrently("a check of unchanged history takes one request", async () => {
  const { world, pay, matchesChain, chain } = await startBooks({ services: WITHOUT_VERIFIER });
  pay(1);
  await matchesChain();
  await world.stop();
  await checkHistory(world.context);
  const before = world.provider.requests;
  expect(await checkHistory(world.context)).toMatchObject({ through: chain.latestLedger });
  expect(world.provider.requests - before).toBe(1);
});

concurrently("trades in replaced ledgers are folded again", async () => {
  const { chain, world } = await startBooks({ rpc: true });
  const contract = await world.addContract();
  const market = new KeyMarket(chain.random, { contract, creators: 3, traders: 5 });
  const trade = (count) => chain.close(Array.from({ length: count }, () => market.next()));
  const truth = () => tradeTruth(chain, contract);
  const models = () => modelsOf({ all: (path) => world.api.all(`/v1/contracts/${contract}${path}`) });
  const shared = trade(20).sequence;
  await world.caughtUp(contract);
  for (let closed = 0; closed < 3; closed++) trade(10);
  await world.caughtUp(contract);
  const before = truth();
  const announced = await world.api.all("/v1/events");
  expect(announced.length).toBeGreaterThan(0);
  expect(await models()).toEqual(before);

  // A prefix of the same calls is still one that the contract accepts.
  const [first, second] = chain.rewind(shared);
  for (const calls of [[], first.slice(0, 4), [...first.slice(4), ...second.slice(0, 3)], []])
    chain.close(calls);
  expect(truth().balances).not.toEqual(before.balances);
  await eventually(models).toEqual(truth());
  // A trade that moved is not announced again, and one that is gone is not retracted.
  expect(await world.api.all("/v1/events")).toEqual(announced);
});

concurrently(
  "with a confirmation depth, a deposit is credited only that many ledgers on, and only if it still stands",
  async () => {
    const books = await startBooks({ env: { CONFIRMATION_DEPTH: "3" } });
    const { world, chain, wallet, written, receiver } = books;
    books.pay(1);
    const { ledger } = books.pay(2);
    books.pay(4);
    await world.caughtUp(wallet);
    expect(await books.statuses()).toEqual({ 1: "pending", 2: "pending", 4: "pending" });
    expect(await written("deposit.pending")).toEqual([1, 2, 4]);
    expect(await written("deposit.credited")).toEqual([]);

    chain.close();
    await eventually(books.statuses).toEqual({ 1: "confirmed", 2: "pending", 4: "pending" });
    expect(await written("deposit.credited")).toEqual([1]);

    const [, moved] = chain.rewind(ledger - 1);
    chain.close(moved);
    books.closeEmpty(5);
    await eventually(books.statuses).toEqual({ 1: "confirmed", 2: "reversed", 4: "confirmed" });
    expect(await written("deposit.credited")).toEqual([1, 4]);
    expect(await written("deposit.reversed")).toEqual([]);
    await eventually(() => receiver.events("deposit.credited").map(({ data }) => data.status)).toEqual([
      "confirmed",
      "confirmed",
    ]);
  },
);

concurrently("the verifier finds, unaided, a payment that a provider once left out", async () => {
  const books = await startBooks({ services: WITHOUT_VERIFIER });
  const { world, chain, wallet } = books;
  for (const stroops of [1, 2, 4]) books.pay(stroops);
  world.provider.faults.omit = new Set([chain.arrivals(wallet)[1].operationId]);
  await world.caughtUp(wallet);
  expect(await books.statuses()).toEqual({ 1: "confirmed", 4: "confirmed" });
  world.provider.heal();
  // Started now, since the rest after a check that came too early grows with the load on the machine.
  await world.start(["verifier"]);
  await books.matchesChain();
  expect(await books.written("deposit.credited")).toEqual([1, 2, 4]);
});

concurrently("a deposit that was dismissed while pending is not announced as quarantined", async () => {
  const books = await startBooks({ env: { CONFIRMATION_DEPTH: "3" } });
  for (const amount of [1n, 2n]) books.world.pay(books.wallet, { amount });
  await eventually(books.statuses).toEqual({ 1: "pending", 2: "pending" });
  await books.world.api.must("POST", `/v1/deposits/${(await books.deposit(1)).id}/dismiss`, {
    reason: "spam",
  });
  books.closeEmpty(3);
  await eventually(books.statuses).toEqual({ 1: "confirmed", 2: "confirmed" });
  expect(await books.written("deposit.quarantined")).toEqual([2]);
});
