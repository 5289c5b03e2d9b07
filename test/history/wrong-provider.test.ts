import { expect } from "vitest";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { recheck } from "../../libs/pipeline/verify/recheck.ts";
import { findStream } from "../../libs/store/streams/streams.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually } from "../support/world.ts";
import { recordUnchecked, serveInstead, startBooks } from "./support.ts";

concurrently("a pending deposit from the losing side of a dispute is never credited", async () => {
  const books = await startBooks({ providers: 2, env: { CONFIRMATION_DEPTH: "3" } });
  const { world, chain, wallet } = books;
  books.pay(1);
  books.closeEmpty(5);
  await eventually(books.statuses).toEqual({ 1: "confirmed" });
  chain.close();
  await world.caughtUp(wallet);

  const forged = chain.branch();
  forged.rewind(chain.latestLedger - 1);
  forged.close([books.paying(666)]);
  const liar = await serveInstead(world.providers[0], forged);
  await eventually(() => books.findings("providers_disagree")).toHaveLength(1);
  expect(await books.statuses()).toEqual({ 1: "confirmed" });

  await recordUnchecked(books, chain.firstLedger, forged.latestLedger);
  expect(await books.statuses()).toEqual({ 1: "confirmed", 666: "pending" });

  await serveInstead(liar, chain);
  books.closeEmpty(5);
  await eventually(books.statuses, 40_000).toEqual({ 1: "confirmed", 666: "reversed" });
  expect(await books.written("deposit.credited")).toEqual([1]);
});

concurrently("a backfill is not taken as read from a provider that has been reset", async () => {
  const payStranger = (world) => world.pay(world.chain.random.account());
  const books = await startBooks({ rpc: true, env: { STELLAR_HORIZON_URL: "" }, prepare: payStranger });
  const { world, chain } = books;
  const late = chain.random.account();
  world.pay(late);
  books.closeEmpty(2000);
  books.pay(1);
  await eventually(books.statuses).toEqual({ 1: "confirmed" });

  const other = chain.branch();
  other.reset();
  for (let ledger = 0; ledger < 20; ledger++)
    other.close([{ operations: [world.payment(chain.random.account())] }]);
  const wrong = await serveInstead(world.provider, other);
  await eventually(() => wrong.requests).toBeGreaterThan(5);
  await world.addWallet({ account: late });
  await eventually(books.state).toBe("halted");
  await serveInstead(wrong, chain);
  await eventually(() => world.deposits(late), 30_000).toHaveLength(1);
});

concurrently(
  "a provider that trails on a fork of its own is not read past the hash that it matches",
  async () => {
    const books = await startBooks({ providers: 2, prepare: ({ chain }) => chain.close() });
    const { world, chain, wallet } = books;
    books.pay(1);
    await books.matchesChain();
    await world.caughtUp(wallet);
    const forged = chain.branch();
    forged.close([books.paying(666)]);
    const liar = await serveInstead(world.providers[1], forged);
    books.closeEmpty(2);
    await world.caughtUp(wallet);

    world.providers[0].faults.errorRate = 1;
    const asked = liar.requests;
    await eventually(() => liar.requests).toBeGreaterThan(asked + 100);
    expect(await books.written("deposit.credited")).toEqual([1]);
  },
);

concurrently(
  "a long read takes nothing from a provider that changes its history part of the way",
  async () => {
    const books = await startBooks({ services: ["poller", "attributor", "store-writer"] });
    const { world, chain, wallet } = books;
    for (let ledger = 0; ledger < 12; ledger++)
      chain.close(Array.from({ length: 100 }, () => books.paying(1)));
    await world.caughtUp(wallet);
    await world.stop("poller");
    const forged = chain.branch();
    forged.rewind(chain.latestLedger - 1);
    forged.close([books.paying(666)]);

    const stream = await findStream(world.context.db, wallet);
    const span = { after: stream.start, through: ledgerEnd(chain.latestLedger) };
    const reading = recheck(world.context, stream, span, { mode: "replay" });
    await reading.next();
    await serveInstead(world.provider, forged);
    await expect(reading.next()).rejects.toMatchObject({ kind: "unavailable" });
  },
);
