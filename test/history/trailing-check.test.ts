import { expect, vi } from "vitest";
import { readAgainAfter } from "../../libs/pipeline/verify/change-trust.ts";
import { recheckNextStream } from "../../libs/pipeline/verify/trailing-check.ts";
import { concurrently } from "../support/concurrently.ts";
import { WITHOUT_VERIFIER } from "../support/world.ts";
import { startBooks } from "./support.ts";

/** A deposit of 2 stroops was left out, longer ago than one check overlaps the next. */
async function startOmission() {
  const books = await startBooks({ services: WITHOUT_VERIFIER });
  const { world, chain, wallet } = books;
  for (const stroops of [1, 2, 4]) books.pay(stroops);
  world.provider.faults.omit = new Set([chain.arrivals(wallet)[1].operationId]);
  books.closeEmpty(150);
  books.pay(8);
  await world.caughtUp(wallet);
  world.provider.heal();

  async function creditsAfterCheck() {
    await world.sql("update streams set rechecked_at = '2000-01-01'");
    await world.context.pool.freshHeads();
    await recheckNextStream(world.context);
    return books.written("deposit.credited");
  }
  return { ...books, creditsAfterCheck };
}

concurrently("ledgers that no provider held at their check are checked when one does", async () => {
  const { world, chain, creditsAfterCheck } = await startOmission();
  world.provider.faults.elderLedger = chain.latestLedger;
  expect(await creditsAfterCheck()).toEqual([1, 4, 8]);
  world.provider.heal();
  expect(await creditsAfterCheck()).toEqual([1, 2, 4, 8]);
  const [{ reached }] = await world.sql("select rechecked[1] >> 32 as reached from streams");
  expect(Number(reached)).toBe(chain.latestLedger);
});

concurrently("a check whose repairs a rewind has voided is made again", async () => {
  const { world, chain, creditsAfterCheck } = await startOmission();
  const { context } = world;
  vi.spyOn(context.pool, "candidates").mockImplementationOnce(async (...wanted) => {
    await context.store.transaction((tx) =>
      readAgainAfter(tx, { wallet: chain.latestLedger, contract: chain.latestLedger }),
    );
    return context.pool.candidates(...wanted);
  });
  expect(await creditsAfterCheck()).toEqual([1, 4, 8]);
  expect(await creditsAfterCheck()).toEqual([1, 2, 4, 8]);
});
