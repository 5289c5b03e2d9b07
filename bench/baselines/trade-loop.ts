// The seed's indexer: for each event, insert the activity, upsert the balance and upsert the price, one after another.
import { scValToNative, xdr } from "@stellar/stellar-sdk/base";
import pg from "pg";
import { baselineInput, timeBaseline } from "../harness/baseline.ts";
import { eventPages } from "../harness/event-pages.ts";

export interface TradeLoopInput {
  databaseUrl: string;
  rpcUrl: string;
  contract: string;
  startLedger: number;
}

const input = baselineInput<TradeLoopInput>();
const db = new pg.Client(input.databaseUrl);
await db.connect();
await db.query(`
  create table seed_activity (
    id uuid primary key default gen_random_uuid(), type text, creator_id text, actor text, payload jsonb,
    created_at timestamptz default now());
  create index on seed_activity (creator_id, created_at);
  create index on seed_activity (actor, created_at);
  create table seed_ownership (owner text, creator_id text, balance numeric, primary key (owner, creator_id));
  create table seed_prices (creator_id text primary key, price numeric, last_trade_at timestamptz);
  create table seed_cursor (id integer primary key, cursor text)`);

const decode = (base64: string): ReturnType<typeof scValToNative> =>
  scValToNative(xdr.ScVal.fromXdr(base64, "base64"));

await timeBaseline(async () => {
  let count = 0;
  for await (const { events, cursor } of eventPages(input)) {
    for (const event of events) {
      const [name, creator, actor] = event.topic.map(decode);
      const { quantity, price_paid, proceeds } = decode(event.value);
      const price = String(price_paid ?? proceeds);
      await db.query("insert into seed_activity (type, creator_id, actor, payload) values ($1, $2, $3, $4)", [
        name === "buy" ? "KEY_BOUGHT" : "KEY_SOLD",
        creator,
        actor,
        { amount: quantity, price_at_trade: price, fee_paid: null, ledger_sequence: event.ledger },
      ]);
      await db.query(
        `insert into seed_ownership values ($1, $2, $3)
          on conflict (owner, creator_id) do update set balance = seed_ownership.balance + $3`,
        [actor, creator, name === "buy" ? quantity : -quantity],
      );
      await db.query(
        "insert into seed_prices values ($1, $2, $3) on conflict (creator_id) do update set price = $2, last_trade_at = $3",
        [creator, price, event.ledgerClosedAt],
      );
      count++;
    }
    await db.query("insert into seed_cursor values (1, $1) on conflict (id) do update set cursor = $1", [
      cursor,
    ]);
  }
  return count;
});
await db.end();
