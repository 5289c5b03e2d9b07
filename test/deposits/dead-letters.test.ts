import { expect, test } from "vitest";
import { eventually, startWorld, WITHOUT_VERIFIER } from "../support/world.ts";

const letters = (world) => world.sql("select kind, cause, raw from dead_letters order by position, id");

test("a record that cannot be understood is kept with its cause, and the stream goes on", async () => {
  const world = await startWorld({ services: WITHOUT_VERIFIER });
  const wallet = await world.addWallet();
  const damage = {
    amount: { amount: "1e7\0" },
    type: { type: "teleport" },
    transaction: { transaction: undefined },
    paging_token: { paging_token: "?", id: "?" },
  };
  const byHash = new Map(Object.values(damage).map((changes) => [world.pay(wallet).hash, changes]));
  const good = world.pay(wallet);
  world.provider.faults.mangle = (record) => ({ ...record, ...byHash.get(record.transaction_hash) });
  await world.caughtUp(wallet);

  expect(await world.deposits(wallet)).toMatchObject([{ tx_hash: good.hash }]);
  const kept = await letters(world);
  expect(kept.map(({ kind, cause }) => `${kind} ${cause.split(" ")[0]}`)).toEqual(
    Object.keys(damage).map((field) => `unreadable ${field}`),
  );
  expect(JSON.parse(kept[0].raw)).toMatchObject({ amount: "1e7\0", to: wallet });
  expect((await world.api.get("/health/indexer")).body.dead_letters).toBe(4);
});

test("cursor_ledger does not pass a record without a position until it is a dead letter", async () => {
  const world = await startWorld({ services: WITHOUT_VERIFIER });
  const wallet = await world.addWallet();
  world.provider.faults.mangle = (record) => ({ ...record, paging_token: "?", id: "?" });
  const { ledger } = world.pay(wallet);
  const asked = world.provider.requests;
  const isReported = () => world.logs.some(({ level }) => level !== "info");
  await eventually(
    async () =>
      isReported() || (await world.cursorLedger(wallet)) >= ledger || world.provider.requests > asked + 100,
  ).toBe(true);
  const hasPassed = (await world.cursorLedger(wallet)) >= ledger;
  expect({ hasPassed, letters: (await letters(world)).length }).not.toEqual({ hasPassed: true, letters: 0 });
});

test("a replay is silent, but one with another amount or routing id is an alarm", async () => {
  const world = await startWorld({ services: WITHOUT_VERIFIER });
  const wallet = await world.addWallet();
  const [, richer, rerouted] = [1, 2, 3].map(() => world.pay(wallet, { muxedId: 7n }).hash);
  await world.caughtUp(wallet);
  const before = await world.deposits(wallet);
  await world.stop();

  const changes = { [richer]: { amount: "2.0000000" }, [rerouted]: { to_muxed_id: "8" } };
  world.provider.faults.mangle = (record) => ({ ...record, ...changes[record.transaction_hash] });
  await world.sql("update streams set covered = '{}', quiet = '{}', generation = 'again'");
  await world.start();
  await world.caughtUp(wallet);

  expect(await letters(world)).toMatchObject([
    { kind: "conflict", cause: expect.stringContaining(`${before[1].id} in amount`) },
    { kind: "conflict", cause: expect.stringContaining(`${before[2].id} in muxed id`) },
  ]);
  await eventually(() => world.logs.filter((log) => log.level === "error" && log.kind)).toHaveLength(2);
  expect(await world.deposits(wallet)).toEqual(before);
  expect(await world.sql("select id from events")).toHaveLength(3);
});
