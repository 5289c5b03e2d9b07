import { expect, test } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { announcements, cliJson, modelsOf, startMarket } from "./support.ts";

test("rebuild fixes the read models while a reader sees only whole data, and sends nothing again", async () => {
  const market = await startMarket();
  const { world, contract, creators, trade, watch, caughtUp, get, truth } = market;
  trade(2100);
  await watch();
  await caughtUp();
  const receiver = await startReceiver(world);
  const announced = await announcements(world);
  const read = () => get(`/creators/${creators[0]}/holders?limit=200`);
  const whole = await read();
  await world.sql("update holdings set balance = balance + 1; update contracts set needs_rebuild = true");
  const damaged = await read();
  expect(damaged.incomplete_reasons).toEqual(["rebuild_pending"]);

  // The audit row is written last, so this holds the rebuild open with all its work done.
  const holder = await world.context.db.$client.connect();
  await holder.query("begin; lock table audit_log");
  const seen = new Set();
  const look = async () => seen.add(JSON.stringify(await read()));
  const rebuilding = cliJson(world, "rebuild", contract);
  await eventually(async () => {
    await look();
    return world.sql("select from pg_locks where relation = 'audit_log'::regclass and not granted");
  })
    .toHaveLength(1)
    .then(look)
    .finally(() => holder.release(true));
  await eventually(() => look().then(() => seen.size)).toBeGreaterThan(1);
  const rebuilt = await rebuilding;
  await look();

  expect([...seen].map((page) => JSON.parse(page))).toEqual([damaged, whole]);
  const { length: events } = await world.sql("select from contract_events");
  expect(rebuilt).toEqual({ events, reinterpreted: 0, faulty: 0 });
  expect(await modelsOf(market)).toEqual(truth());
  expect(await announcements(world)).toEqual(announced);
  expect([await world.sql("select from deliveries"), receiver.requests]).toEqual([[], []]);
});

test("replay records what a provider left out and doubles nothing, and a dry run only counts", async () => {
  const market = await startMarket();
  const { world, relay, contract, trade, watch, caughtUp, all, truth } = market;
  for (let ledger = 0; ledger < 3; ledger++) trade(8);
  const lost = truth().activity.find(({ type, ledger }) => type === "KEY_BOUGHT" && ledger === 1002);
  relay.answer = async (call, forward) => {
    const answer = await forward(call);
    if (answer.result)
      answer.result.events = answer.result.events.filter(({ txHash }) => txHash !== lost.txHash);
    return answer;
  };
  await watch();
  await caughtUp();
  relay.answer = (call, forward) => forward(call);
  const state = async () => [
    await modelsOf(market),
    await announcements(world),
    await world.cursorLedger(contract),
  ];
  const [before, stored] = [await state(), await all("/events")];

  const [dry] = await cliJson(
    world,
    "replay",
    contract,
    "--from-ledger",
    "1002",
    "--to-ledger",
    "1002",
    "--dry-run",
  );
  expect(dry.already_recorded).toBe(stored.filter(({ ledger }) => ledger === 1002).length);
  expect(await state()).toEqual(before);

  const [done] = await cliJson(world, "replay");
  const found = (await all("/events")).filter(({ tx_hash }) => tx_hash === lost.txHash).length;
  expect([dry.recorded, done.recorded, done.already_recorded]).toEqual([found, found, stored.length]);
  const [models, announced, cursor] = await state();
  expect([models, announced.length, cursor]).toEqual([truth(), before[1].length + found, 1003]);
});
