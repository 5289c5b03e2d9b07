import { expect } from "vitest";
import { checkHistory } from "../../libs/pipeline/verify/check-history.ts";
import { recheckNextStream } from "../../libs/pipeline/verify/trailing-check.ts";
import { concurrently } from "../support/concurrently.ts";
import { WITHOUT_VERIFIER } from "../support/world.ts";
import { checkAfterPoller, startBooks, startScreen, verify } from "./support.ts";

async function recheck(world) {
  await world.sql("update streams set rechecked_at = 'epoch'");
  await recheckNextStream(world.context);
}

concurrently(
  "a provider that is behind, pruned or answering 404 reverses nothing and skips nothing",
  async () => {
    let screen: Awaited<ReturnType<typeof startScreen>>;
    const books = await startBooks({
      services: WITHOUT_VERIFIER,
      async prepare(world) {
        screen = await startScreen(world.provider);
        world.env.STELLAR_HORIZON_URL = screen.url;
        world.context.settings.STELLAR_HORIZON_URL = [screen.url];
      },
    });
    const { world, chain, wallet } = books;
    const { faults } = world.provider;
    const troubles = [
      () => Object.assign(faults, { lagLedgers: 3 }),
      () => Object.assign(faults, { lagLedgers: 150 }),
      () => Object.assign(faults, { elderLedger: chain.latestLedger }),
      () => Object.assign(screen, { hides: (path) => /^\/(ledgers|transactions|accounts)/.test(path) }),
      () => Object.assign(screen, { hides: () => true }),
    ];
    books.closeEmpty(160);
    for (const [index, trouble] of troubles.entries()) {
      books.pay(2 * index + 1);
      chain.close();
      await world.caughtUp(wallet);
      trouble();
      books.pay(2 * index + 2);
      await verify(world);
      expect(await books.state(), `trouble ${index}`).toBe("active");
      world.provider.heal();
      screen.hides = () => false;
      await books.matchesChain();
    }
    expect(await world.sql("select action from audit_log where actor = 'landfall'")).toEqual([]);
    expect(await books.written("deposit.credited")).toHaveLength(2 * troubles.length);
  },
);

concurrently(
  "a deposit in replaced ledgers stays in doubt until a provider that holds them speaks",
  async () => {
    const books = await startBooks({ services: WITHOUT_VERIFIER });
    const { world, chain, wallet } = books;
    const shared = books.pay(1).ledger;
    await books.matchesChain();
    books.pay(2);
    books.pay(4);
    await books.matchesChain();
    const [, kept] = chain.rewind(shared);
    for (const transactions of [[], kept, [books.paying(8)]]) chain.close(transactions);
    world.provider.faults.omit = new Set([chain.arrivals(wallet)[1].operationId]);
    await checkAfterPoller(books);
    await world.caughtUp(wallet);
    await recheck(world);
    expect(await books.findings("deposits_in_doubt")).toMatchObject([
      { message: expect.stringMatching(/^2 /) },
    ]);

    world.provider.faults.elderLedger = chain.latestLedger;
    await verify(world);
    expect(Object.values(await books.statuses())).not.toContain("reversed");

    // The omitted one is still on the chain, as its own lookup shows.
    delete world.provider.faults.elderLedger;
    await verify(world);
    expect(await books.statuses()).toMatchObject({ 2: "reversed", 4: "confirmed" });
    world.provider.heal();
    await verify(world);
    await books.matchesChain();
    expect([
      ...(await books.findings("deposits_in_doubt")),
      ...(await books.findings("not_on_chain")),
    ]).toEqual([]);
  },
);

concurrently("a deposit that may have moved into pruned ledgers is not reversed", async () => {
  const books = await startBooks({ services: WITHOUT_VERIFIER });
  const { world, chain, wallet } = books;
  const shared = books.pay(1).ledger;
  await books.matchesChain();
  books.closeEmpty(2);
  books.pay(2);
  await books.matchesChain();
  await world.stop("poller");
  const [, , moved] = chain.rewind(shared);
  chain.close(moved);
  books.closeEmpty(3);
  await checkHistory(world.context);
  world.provider.faults.elderLedger = shared + 2;
  await books.restart();
  await world.caughtUp(wallet);
  await verify(world);
  expect(await books.findings("gap")).toHaveLength(1);
  expect(await books.statuses()).toEqual({ 1: "confirmed", 2: "confirmed" });
});

concurrently(
  "a deposit that a provider stops listing is an alarm and no reversal, until it is listed again",
  async () => {
    const books = await startBooks({ services: WITHOUT_VERIFIER });
    const { world, chain, wallet } = books;
    for (const stroops of [1, 2, 4]) books.pay(stroops);
    await world.caughtUp(wallet);
    const hide = async () => {
      await world.sql("update streams set rechecked = '{}'");
      world.provider.faults.omit = new Set([chain.arrivals(wallet)[1].operationId]);
      await recheck(world);
      await verify(world);
      expect(await books.findings("not_on_chain")).toMatchObject([{ subject: (await books.deposit(2)).id }]);
      world.provider.heal();
    };
    await hide();
    await recheck(world);
    expect(await books.findings("not_on_chain")).toEqual([]);
    await hide();
    await books.json(0, "reconcile", "--wallet", wallet, "--repair");
    expect(await books.findings("not_on_chain")).toEqual([]);
    await books.matchesChain();
  },
);
