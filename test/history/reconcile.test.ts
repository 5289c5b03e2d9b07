import { parse } from "csv-parse/sync";
import { expect } from "vitest";
import { startProvider } from "../../libs/dev/simulator/provider.ts";
import { reconcile } from "../../libs/operations/repair/reconcile.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { eventually, WITHOUT_VERIFIER } from "../support/world.ts";
import { startBooks } from "./support.ts";

/** Books that lack the deposit of 2 stroops. Without a verifier, nothing mends them but the command. */
async function startShortBooks() {
  const books = await startBooks({ services: WITHOUT_VERIFIER });
  const { world, chain, wallet } = books;
  const asset = `USDC:${chain.random.account()}`;
  for (const stroops of [1, 2, 4, 8]) books.pay(stroops);
  world.pay(wallet, { asset, amount: 2n ** 63n - 1n });
  world.pay(wallet, { asset, amount: 2n ** 63n - 1n });
  const toids = chain.arrivals(wallet).map(({ operationId }) => operationId);
  world.provider.faults.omit = new Set([toids[1]]);
  await world.caughtUp(wallet);
  await world.stop("poller");
  world.provider.heal();
  return { ...books, asset, toids, command: ["reconcile", "--wallet", wallet] };
}

concurrently(
  "missing, extra and differing deposits and exact totals are reported in each format",
  async () => {
    const books = await startShortBooks();
    const { world, asset, toids, command } = books;
    world.provider.faults.omit = new Set([toids[2]]);
    world.provider.faults.mangle = (record) =>
      record.amount === "0.0000008" ? { ...record, amount: "0.0000009" } : record;
    const [report, table, csv] = await Promise.all([
      books.json(1, ...command),
      world.cli(...command),
      world.cli(...command, "--csv"),
    ]);

    expect(report).toMatchObject({ agrees: false, unchecked: [] });
    expect(report.differences).toMatchObject([
      { kind: "missing", operation_id: String(toids[1]), amount: "0.0000002", repaired: false },
      { kind: "extra", deposit_id: (await books.deposit(4)).id },
      { kind: "differing", detail: "amount: 8 stroops stored, 9 seen" },
    ]);
    const most = "1844674407370.9551614";
    expect(report.totals.map(Object.values)).toEqual([
      ["native", 3, "0.0000012", 3, "0.0000013", "0.0000001"],
      [asset, 2, most, 2, most, "0.0000000"],
    ]);

    expect([table.code, csv.code]).toEqual([1, 1]);
    expect(table.stdout).toMatch(/^native +3 +0.0000012 +3 +0.0000013 +0.0000001$/m);
    for (const { kind, deposit_id } of report.differences)
      expect(table.stdout).toMatch(new RegExp(`^${kind} +${deposit_id}`, "m"));
    const rows = parse(csv.stdout, { columns: true });
    expect(rows.map(({ kind }) => kind)).toEqual(["missing", "extra", "differing", "total", "total"]);
    expect(rows[0]).toMatchObject({ amount: "0.0000002", tx_hash: report.differences[0].tx_hash });
    expect(rows[0].operation_id.replace(/^'/, "")).toBe(String(toids[1]));
    expect(rows[4]).toMatchObject({ asset, chain_amount: most });
    expect(await books.deposit(2)).toBeUndefined();
  },
);

concurrently("--repair records and credits what is missing, and then the books agree", async () => {
  const books = await startShortBooks();
  const { world, command } = books;
  const repair = await world.cli(...command, "--repair");
  expect(repair).toMatchObject({ code: 1, stdout: expect.stringContaining("Recorded 1 missing deposit.") });
  await books.matchesChain();
  expect(await books.written("deposit.credited")).toEqual([1, 2, 4, 8]);
  expect(await books.audited("reconcile.repair")).toHaveLength(1);
  expect(await world.cli(...command)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("books agree"),
  });
  const unread = reconcile(
    { context: world.context, actor: "test" },
    { wallet: books.wallet, from_ledger: 2000 },
  );
  await expect(unread).rejects.toThrow("None of those ledgers");
});

concurrently(
  "--provider asks another Horizon or RPC, and what it lacks is unchecked rather than extra",
  async () => {
    const books = await startShortBooks();
    const { world, chain, command } = books;
    const [other, pruned] = [await startProvider(chain), await startProvider(chain)];
    onTestFinished(() => Promise.all([other.close(), pruned.close()]));
    Object.assign(pruned.faults, { elderLedger: 1003, lagLedgers: 1 });
    world.provider.faults.errorRate = 1;
    const [horizon, rpc, partial, refused] = await Promise.all([
      books.json(1, ...command, "--provider", other.url, "--from-ledger", "1002", "--to-ledger", "1003"),
      books.json(1, ...command, "--provider", other.rpcUrl),
      books.json(1, ...command, "--provider", pruned.url),
      world.cli(...command, "--provider", `${other.url}/nothing`),
    ]);
    expect(horizon).toMatchObject({
      from_ledger: 1002,
      to_ledger: 1003,
      totals: [{ chain_count: 2, difference: "-0.0000002" }],
    });
    expect(horizon.differences).toMatchObject([{ kind: "missing", amount: "0.0000002" }]);
    expect(rpc).toMatchObject({ differences: horizon.differences, unchecked: [] });
    expect(partial).toMatchObject({
      differences: [],
      unchecked: [
        { from_ledger: 1000, to_ledger: 1002 },
        { from_ledger: 1006, to_ledger: 1006 },
      ],
    });
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("of no use as Horizon or as RPC"),
    });
  },
);

concurrently("accept-gap closes all or part of a gap, with an audit row", async () => {
  const books = await startBooks({
    prepare({ chain, provider }) {
      for (let closed = 0; closed < 10; closed++) chain.close();
      provider.faults.elderLedger = 1010;
    },
  });
  const { world, wallet } = books;
  const gaps = async () => (await world.api.must("GET", `/v1/wallets/${wallet}`)).gaps;
  const command = ["accept-gap", wallet, "--note", "nothing was paid"];
  await eventually(gaps).toEqual([{ from_ledger: 1000, to_ledger: 1009 }]);

  expect(await books.json(0, ...command, "--to-ledger", "1003")).toEqual({
    accepted: [{ from_ledger: 1000, to_ledger: 1003 }],
  });
  expect(await gaps()).toEqual([{ from_ledger: 1004, to_ledger: 1009 }]);
  expect(await world.cli(...command)).toMatchObject({
    code: 0,
    stdout: "Accepted ledgers 1004 to 1009 as lost.\n",
  });
  books.pay(1);
  await books.matchesChain();
  expect([await gaps(), await books.findings("gap")]).toEqual([[], []]);
  expect((await books.audited("gap.accept"))[1]).toMatchObject({
    subject: wallet,
    detail: { note: "nothing was paid" },
  });
  expect(await world.cli(...command)).toMatchObject({ code: 1, stderr: expect.stringContaining("no gap") });
});
