import { expect } from "vitest";
import { concurrently } from "../support/concurrently.ts";
import { eventually, WITHOUT_VERIFIER } from "../support/world.ts";
import { checkAfterPoller, startBooks, verify } from "./support.ts";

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
  await checkAfterPoller(books);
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
  await checkAfterPoller(books);
  await world.caughtUp(wallet);
  await verify(world);
  expect(await books.statuses()).toEqual({ 1: "reversed" });
  world.provider.faults.mangle = (record) => ({ ...record, amount: "?" });
  chain.close([submitted]);
  await dismissAndMend(books);
  await world.cli("replay", wallet);
  expect(await books.written("deposit.reinstated")).toEqual([]);

  const { id } = await books.deposit(1);
  const assign = (customer_ref) =>
    world.api.post(`/v1/deposits/${id}/assign`, { customer_ref, confirm_possibly_settled: true });
  expect([(await assign("bob")).status, (await assign("alice")).status]).toEqual([409, 200]);
  expect(await books.written("deposit.reinstated")).toEqual([1]);
});
