import { expect } from "vitest";
import { Checkpoints } from "../../libs/pipeline/poll/checkpoints.ts";
import { openDispute } from "../../libs/pipeline/verify/change-trust.ts";
import { checkHistory } from "../../libs/pipeline/verify/check-history.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually } from "../support/world.ts";
import { serveInstead, startBooks, verify } from "./support.ts";

/** Two providers that agree on a deposit of 1 stroop. The second then replaces that of 2 with one of 666. */
async function startQuarrel({ beforeTheLie = async (_honest) => {} } = {}) {
  const books = await startBooks({ providers: 2 });
  const { world, chain } = books;
  const shared = books.pay(1).ledger;
  await books.matchesChain();
  books.pay(2);
  await books.matchesChain();
  const forged = chain.branch();
  forged.rewind(shared);
  forged.close([books.paying(666)]);
  forged.close();
  const [honest, second] = world.providers;
  await beforeTheLie(honest);
  const liar = await serveInstead(second, forged);
  const isDisputed = async () => {
    // A poller may open it against the liar alone, before the verifier names the other party.
    for (const { url } of [honest, liar])
      await eventually(() => books.findings("providers_disagree"), 30_000).toMatchObject([
        { message: expect.stringContaining(new URL(url).host) },
      ]);
  };
  return { ...books, honest, liar, isDisputed };
}

concurrently(
  "a tip that falls far back halts, and the halt lifts when the stored history is back",
  async () => {
    const books = await startBooks({
      prepare({ chain, provider }) {
        for (let closed = 0; closed < 200; closed++) chain.close();
        provider.faults.elderLedger = chain.latestLedger;
      },
    });
    const { world, chain } = books;
    books.pay(1);
    world.pay(books.wallet, { amount: 3n });
    await books.matchesChain();
    const { id } = await books.deposit(3);
    const assign = () => world.api.post(`/v1/deposits/${id}/assign`, { customer_ref: "bob", note: "asked" });
    const restarted = chain.branch();
    restarted.reset();
    const wrong = await serveInstead(world.provider, restarted);
    await eventually(books.state, 30_000).toBe("halted");
    expect((await books.findings("halted"))[0].message).toMatch(/tip of .* has fallen far below/);
    expect((await assign()).status).toBe(409);

    books.pay(2);
    await serveInstead(wrong, chain);
    await books.matchesChain();
    expect(await books.state()).toBe("active");
    expect(await books.audited("history.resume")).toHaveLength(1);
    await eventually(async () => (await assign()).status).toBe(200);
    expect(await world.cli("new-epoch")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Nothing is halted"),
    });
  },
);

concurrently(
  "a reset halts the streams until new-epoch, and reused TOIDs are then new deposits",
  async () => {
    const books = await startBooks({ rpc: true });
    const { world, chain, wallet } = books;
    const contract = await world.addContract();
    books.pay(1);
    books.closeEmpty(150);
    await world.caughtUp(wallet, contract);
    const old = await books.deposit(1);

    chain.reset();
    books.pay(2);
    await eventually(books.state, 30_000).toBe("halted");
    expect((await world.api.must("GET", `/v1/contracts/${contract}`)).state).toBe("halted");
    expect((await books.findings("halted"))[0].message).toContain("`landfall new-epoch`");
    expect(await books.statuses()).toEqual({ 1: "confirmed" });

    const { code, stdout } = await world.cli("new-epoch");
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^Epoch \d has begun/)]);
    expect(stdout).toMatch(new RegExp(`${wallet} +${chain.firstLedger}`));
    await world.caughtUp(wallet, contract);
    await eventually(() => books.written("deposit.credited")).toEqual([1, 2]);
    expect(await books.deposit(1)).toEqual(old);
    expect(await books.deposit(2)).toMatchObject({ operation_id: old.operation_id, status: "confirmed" });
    await eventually(async () => (await world.api.get("/health/indexer")).body).toMatchObject({
      tip_ledger: chain.latestLedger,
      findings: [],
    });
  },
);

concurrently("a credit from a wrong provider is reversed once only the honest one is left", async () => {
  const books = await startBooks({ providers: 2 });
  const { world, chain } = books;
  const [first, honest] = world.providers;
  books.pay(1);
  await books.matchesChain();
  const forged = chain.branch();
  forged.close([books.paying(666)]);
  await serveInstead(first, forged);
  await eventually(books.statuses).toMatchObject({ 666: "confirmed" });

  books.pay(2);
  forged.close();
  chain.close();
  await eventually(() => books.findings("providers_disagree")).toHaveLength(1);
  await books.restart({ STELLAR_HORIZON_URL: honest.url });
  await eventually(books.statuses).toEqual({ 1: "confirmed", 2: "confirmed", 666: "reversed" });
});

concurrently(
  "while providers disagree nothing is reversed or credited, even if the honest one goes silent",
  async () => {
    const books = await startQuarrel();
    const { world, chain, honest, liar } = books;
    books.pay(4);
    await books.isDisputed();
    expect((await world.api.get("/health/indexer")).status).toBe(503);
    honest.faults.errorRate = 1;
    await verify(world);
    await books.isDisputed();
    expect(await books.statuses()).toEqual({ 1: "confirmed", 2: "confirmed" });

    honest.heal();
    await serveInstead(liar, chain);
    await books.matchesChain();
    expect(await books.findings("providers_disagree")).toEqual([]);
    expect(await books.written("deposit.credited")).toEqual([1, 2, 4]);
    expect(await books.audited("history.rewind")).toEqual([]);
  },
);

concurrently(
  "another's word does not overturn a silent provider's, and removing the wrong one ends the dispute",
  async () => {
    const books = await startQuarrel({
      beforeTheLie: async ({ faults }) => Object.assign(faults, { errorRate: 1 }),
    });
    const { world, honest } = books;
    await books.isDisputed();
    await verify(world);
    expect(await books.statuses()).toEqual({ 1: "confirmed", 2: "confirmed" });

    honest.heal();
    books.pay(4);
    await books.restart({ STELLAR_HORIZON_URL: honest.url });
    await books.matchesChain();
    expect(await books.findings("providers_disagree")).toEqual([]);
    expect(await books.written("deposit.credited")).toEqual([1, 2, 4]);
  },
);

concurrently(
  "history that differs more than 100 ledgers deep halts, and what both chains share is not credited again",
  async () => {
    const books = await startBooks();
    const { world, chain, wallet } = books;
    const shared = books.pay(1).ledger;
    await books.matchesChain();
    books.pay(2);
    await books.matchesChain();
    books.closeEmpty(110);
    await world.caughtUp(wallet);

    chain.rewind(shared);
    books.pay(4);
    books.closeEmpty(120);
    await eventually(books.state).toBe("halted");
    expect((await books.findings("halted"))[0].message).toMatch(/history of .* differs/);
    await books.json(0, "new-epoch");
    await eventually(books.statuses).toEqual({ 1: "confirmed", 2: "confirmed", 4: "confirmed" });
    expect(await books.written("deposit.credited")).toEqual([1, 2, 4]);
    expect(await world.sql("select cause from dead_letters")).toEqual([]);
  },
);

/** A stored history, with no service running, and a dispute over its last ledger that names its one provider. */
async function startSettledDispute() {
  const books = await startBooks({ services: ["poller", "attributor", "store-writer"] });
  const { world } = books;
  const ledgers = [];
  for (const stroops of [1, 2, 3]) {
    ledgers.push(books.pay(stroops).ledger);
    await books.matchesChain();
  }
  await world.stop("poller");
  const { pool } = world.context;
  await openDispute(world.context, {
    ledger: ledgers[2],
    after: ledgers[1],
    providers: [pool.providers[0].name],
  });
  const replaceAfter = (ledger) => {
    books.chain.rewind(ledger);
    books.closeEmpty(3);
  };
  return { ...books, ledgers, replaceAfter };
}

concurrently("during a dispute a provider is read only if it shows the last undisputed hash", async () => {
  const { world, ledgers, replaceAfter } = await startSettledDispute();
  const { pool } = world.context;
  const [provider] = await pool.candidates();
  const ceiling = () => new Checkpoints(world.context).ceiling(provider);
  expect(await ceiling()).toBe(ledgers[1]);
  replaceAfter(ledgers[0]);
  expect(await ceiling()).toBe(0);
});

concurrently("a dispute stays open until the rewind that settles it has committed", async () => {
  const books = await startSettledDispute();
  const { world, ledgers } = books;
  books.replaceAfter(ledgers[1]);
  await world.sql("alter table audit_log add constraint refused check (action <> 'history.rewind')");
  await expect(checkHistory(world.context)).rejects.toThrow();
  expect(await books.findings("providers_disagree")).toHaveLength(1);

  await world.sql("alter table audit_log drop constraint refused");
  await checkHistory(world.context);
  expect(await books.findings("providers_disagree")).toEqual([]);
  expect(await books.audited("history.rewind")).toHaveLength(1);
});
