import { existsSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import { INGEST, scratchFile } from "./support.ts";

const DAY_MS = 86_400_000;
const today = Math.floor(Date.now() / DAY_MS);
/** The chain's first ledger closes now, so the days of these tests lie ahead. */
const day = (count) => new Date((today + 2 + count) * DAY_MS);

async function startBooks(services = INGEST) {
  const world = await startWorld({ services });
  const totals = (period) => {
    const query = Object.entries(period).map(([name, value]) => [name, value.toISOString?.() ?? value]);
    return world.api.must("GET", `/v1/deposits/totals?${new URLSearchParams(query)}`);
  };
  return {
    world,
    totals,
    reasons: async (period) => (await totals(period)).reasons.map(({ reason }) => reason),
    /** Closes a ledger at that day's midnight, with a payment to each wallet. */
    close: (count, ...wallets) =>
      world.chain.close(
        wallets.map((wallet) => ({ operations: [world.payment(wallet)] })),
        day(count),
      ).sequence,
    pause: (wallet, paused) => world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused }),
  };
}

concurrently("a period that a paused wallet has not read is exported only on request", async () => {
  const { world, totals, reasons, close, pause } = await startBooks();
  const [wallet, idle] = [await world.addWallet(), await world.addWallet()];
  const last = close(1, wallet);
  await world.caughtUp(wallet, idle);
  expect(await totals({})).toMatchObject({ complete: true, read_through_ledger: last, reasons: [] });
  expect(await reasons({ until: day(2) })).toEqual(["not_ended"]);

  await world.stop();
  await world.start(["api"]);
  await pause(wallet, true);
  close(2, wallet);
  close(3);
  await world.start(INGEST.filter((name) => name !== "api"));
  await world.caughtUp(idle);
  expect(await reasons({ wallet: idle, until: day(3) })).toEqual([]);
  expect(await reasons({ until: day(1) })).toEqual([]);
  expect(await totals({ until: day(3) })).toMatchObject({
    complete: false,
    read_through_ledger: last,
    reasons: [{ reason: "paused", wallet, from_ledger: last + 1, to_ledger: null }],
    totals: [{ count: 1 }],
  });

  const until = day(3).toISOString();
  const [never, anyway] = [scratchFile(), scratchFile()];
  const run = (...args) => world.cli("deposits", "export", ...args);
  const [piped, refused, allowed, open] = await Promise.all([
    run("--until", until),
    run("--until", until, "--out", never),
    run("--until", until, "--out", anyway, "--allow-incomplete", "--json"),
    run(),
  ]);
  expect(piped).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(`${wallet} is paused`) });
  expect([refused.code, existsSync(never)]).toEqual([1, false]);
  expect(JSON.parse(allowed.stdout)).toMatchObject({ complete: false });
  expect(readFileSync(anyway, "utf8")).toContain(wallet);
  expect(open).toMatchObject({ code: 0, stderr: expect.stringContaining(`through ledger ${last}.`) });
  expect((await world.api.get(`/v1/deposits/export?until=${until}`)).status).toBe(409);
  const { status, headers } = await world.api.get(`/v1/deposits/export?until=${until}&allow_incomplete=true`);
  expect([status, headers.get("landfall-complete")]).toEqual([200, "false"]);

  await pause(wallet, false);
  await world.caughtUp(wallet);
  expect(await totals({ until: day(3) })).toMatchObject({ complete: true, totals: [{ count: 2 }] });
});

concurrently("a gap spoils only the periods that it may lie in, also once it is accepted", async () => {
  const { world, reasons, close } = await startBooks();
  close(1);
  world.provider.faults.elderLedger = close(2);
  close(4);
  const wallet = await world.addWallet({ paused: true, start_ledger: "earliest" });
  await world.sql("update streams set start = ($1::bigint << 32) - 1, paused = false", [
    world.chain.firstLedger,
  ]);
  close(5, wallet);
  await world.caughtUp(wallet);
  await eventually(() => reasons({ until: day(5) })).toEqual(["gap"]);
  expect(await reasons({})).toEqual(["gap"]);
  expect(await reasons({ since: day(3), until: day(5) })).toEqual([]);

  expect(await world.cli("accept-gap", wallet, "--note", "gone")).toMatchObject({ code: 0 });
  expect(await reasons({ until: day(5) })).toEqual(["accepted_gap"]);
  expect(await reasons({ since: day(3), until: day(5) })).toEqual([]);
});

concurrently("an open dead letter spoils its own day, until it is dismissed", async () => {
  const { world, reasons, close } = await startBooks();
  const wallet = await world.addWallet();
  world.provider.faults.mangle = (record) => ({ ...record, amount: "much" });
  close(1);
  close(3, wallet);
  close(5);
  await world.caughtUp(wallet);
  expect(await reasons({ since: day(3), until: day(4) })).toEqual(["dead_letter"]);
  expect(await reasons({ until: day(3) })).toEqual([]);
  expect(await reasons({ since: day(4), until: day(5) })).toEqual([]);
  const [{ id }] = await world.api.all("/v1/dead-letters");
  await world.api.must("POST", `/v1/dead-letters/${id}/dismiss`, { note: "not a payment" });
  expect(await reasons({ until: day(5) })).toEqual([]);
});

concurrently("holes, halts, disputes and doubts count, and old periods need no checkpoint", async () => {
  const { world, reasons, close } = await startBooks();
  const wallet = await world.addWallet();
  const ledgers = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map((count) =>
    close(count, ...(count % 4 === 1 ? [wallet] : [])),
  );
  await world.caughtUp(wallet);
  await world.stop();
  await world.start(["api"]);
  await world.sql("delete from checkpoints");
  const ledgerOn = (count) => ledgers[count - 1];
  const span = (count) => `{[${BigInt(ledgerOn(count)) << 32n},${BigInt(ledgerOn(count) + 1) << 32n})}`;
  expect(await reasons({ until: day(9) })).toEqual([]);

  await world.sql("update streams set covered = covered - $1::int8multirange", [span(3)]);
  expect(await reasons({ until: day(4) })).toEqual(["behind"]);
  // The nearest stored times are of days 1 and 5, so only the provider can tell these.
  expect(await reasons({ until: day(3) })).toEqual([]);
  expect(await reasons({ since: day(4), until: day(9) })).toEqual([]);
  world.provider.faults.errorRate = 1;
  expect(await reasons({ until: day(3) })).toEqual(["behind"]);
  await world.sql("update streams set covered = covered + $1::int8multirange", [span(3)]);

  await world.sql("update streams set advanced_at = now() - interval '2 minutes'");
  expect(await reasons({})).toEqual(["behind"]);

  const setTrust = (trust) => world.sql("update installation set trust = $1", [trust]);
  await setTrust({ state: "disputed", ledger: ledgerOn(7), after: ledgerOn(5), providers: [] });
  expect([await reasons({ until: day(5) }), await reasons({ until: day(7) })]).toEqual([[], ["disputed"]]);
  await setTrust({ state: "halted", after: ledgerOn(5), reason: "x" });
  expect([await reasons({ until: day(5) }), await reasons({ until: day(7) })]).toEqual([[], ["halted"]]);

  await setTrust({ state: "trusted" });
  await world.sql("update deposits set placed = null where ledger = $1", [ledgerOn(5)]);
  expect(await reasons({ until: day(7) })).toEqual(["in_doubt"]);
});
