import { sql } from "drizzle-orm";
import { expect } from "vitest";
import { createLogger } from "../../libs/runtime/logger.ts";
import { copyInto } from "../../libs/store/copy.ts";
import { inSnapshot, inTransaction, isDatabaseAway, openDatabase } from "../../libs/store/database.ts";
import { heartbeats } from "../../libs/store/schema/streams.ts";
import { startRelay } from "../chaos/front.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { ownPostgres } from "../support/databases.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually, startWorld } from "../support/world.ts";

async function relayedDatabase() {
  const relay = await startRelay(await ownPostgres());
  const db = openDatabase(relay.url, createLogger("silent"));
  onTestFinished(() => db.$client.end().then(relay.close));
  return { relay, db };
}

concurrently(
  "a query, a COPY and a snapshot fail on silent connections, and the next call works",
  async () => {
    const { relay, db } = await relayedDatabase();
    let isSilent = false;
    let begun = 0;
    const onceSilent = (work) => async (tx) => {
      begun++;
      await eventually(() => isSilent).toBe(true);
      return work(tx);
    };
    const calls = [
      inTransaction(
        db,
        onceSilent((tx) => copyInto(tx, heartbeats, ["a"], (instance) => ({ service: "api", instance }))),
      ),
      inSnapshot(
        db,
        onceSilent((tx) => tx.execute(sql`select 1`)),
      ),
    ];
    await Promise.all([1, 2, 3].map(() => db.execute(sql`select 1`)));
    await eventually(() => begun).toBe(2);
    relay.silence();
    isSilent = true;
    const outcomes = await Promise.allSettled([...calls, db.execute(sql`select 2`)]);
    expect(outcomes.map(({ reason }) => isDatabaseAway(reason))).toEqual([true, true, true]);
    expect((await db.execute(sql`select 3 as n`)).rows).toEqual([{ n: 3 }]);
  },
);

concurrently("long statements, a long wait for a lock and a slow reader are left alone", async () => {
  const { db } = await relayedDatabase();
  const locked = (tx) => tx.execute(sql`select pg_advisory_xact_lock(1), pg_sleep(4.5)`);
  const outcomes = await Promise.allSettled([
    db.execute(sql`select pg_sleep(${9}) -- ${sql.raw("longer than Postgres keeps ".repeat(50))}`),
    inTransaction(db, locked),
    inTransaction(db, locked),
    inSnapshot(db, (tx) =>
      new Promise((resolve) => setTimeout(resolve, 9000)).then(() => tx.execute(sql`select 1`)),
    ),
  ]);
  expect(outcomes.filter(({ status }) => status !== "fulfilled")).toEqual([]);
});

concurrently("API calls that wait for a locked row do not stop ingest, and give up", async () => {
  const world = await startWorld();
  const wallet = await world.addWallet();
  await world.addCustomer(wallet, "ann", { muxed_id: "7" });
  const receiver = await startReceiver(world);
  world.pay(wallet);
  await eventually(() => world.deposits(wallet)).toHaveLength(1);
  const [{ id }] = await world.deposits(wallet);
  const holder = await world.context.db.$client.connect();
  onTestFinished(() => holder.release(true));
  await holder.query("begin; select from deposits for update");

  const calls = Array.from({ length: 10 }, () =>
    world.api.post(`/v1/deposits/${id}/assign`, { customer_ref: "ann", note: "by phone" }),
  );
  await eventually(() =>
    world.sql("select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"),
  ).toHaveLength(10);
  world.pay(wallet, { muxedId: 7n });
  await eventually(() => receiver.events("deposit.credited")).toHaveLength(1);
  expect((await calls[0]).body).toMatchObject({ status: 503, detail: expect.stringContaining("lock") });
  await Promise.all(calls);
  expect(await world.deposits(wallet)).toHaveLength(2);
});

concurrently("a process that starts on a read-only Postgres waits, and `status` says why", async () => {
  const world = await startWorld({ services: [] });
  const holder = await world.context.db.$client.connect();
  onTestFinished(() => holder.release(true));
  const name = new URL(world.env.DATABASE_URL).pathname.slice(1);
  await holder.query(`alter database ${name} set default_transaction_read_only = on`);
  const starting = world.start(["attributor"]);
  await eventually(() => world.logs).toMatchObject([{ msg: "Postgres is read-only." }]);
  expect((await world.cli("status")).stdout).toContain("DEGRADED Postgres: is read-only");
  await holder.query(`alter database ${name} reset default_transaction_read_only`);
  await starting;
});
