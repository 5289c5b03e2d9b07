// Queries that steer the planner. Each runs as the product sends it, under EXPLAIN ANALYZE, and must read few
// rows of a table that has many, whatever the statistics say.
import { drizzle } from "drizzle-orm/node-postgres";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { lookUpCustomers } from "../../libs/store/deposits/addresses.ts";
import { selectDeposits } from "../../libs/store/deposits/deposit-lists.ts";
import { conflictingDeposits, countPaymentsIn, saveDeposits } from "../../libs/store/deposits/deposits.ts";
import { readHistoryState } from "../../libs/store/deposits/history-state.ts";
import { hasPendingThrough } from "../../libs/store/deposits/unsettled-deposits.ts";
import { claimDue, countDue, deleteDelivered } from "../../libs/store/outbox/deliveries.ts";
import { countRedeliveries, eventsAbout } from "../../libs/store/outbox/redelivery.ts";
import { selectFolded } from "../../libs/store/trades/activity.ts";
import { selectHolders, selectHoldings } from "../../libs/store/trades/market.ts";
import { execute, TEMPLATE, withPath } from "../support/template.ts";

const ROWS = 10_000;
/** Wallets, contracts and endpoints. The first of each has half of the rows, and all share the first keys. */
const OWNERS = 200;
const TABLES = ["addresses", "deposits", "events", "deliveries", "contract_events", "holdings"];

/** Rows `first` to `last` of each table. The first 200 give each owner one, which is the most misleading sample. */
const fill = (first, last) => `
  create temporary table made as select n,
    case when n <= ${ROWS / 2} then 1 + (n - 1) % ${OWNERS} else 1 end as owner,
    case when n <= ${ROWS / 2} then 1 + (n - 1) / ${OWNERS} else n end as key
  from generate_series(${first}::bigint, ${last}) n;
  insert into addresses (stream_id, customer_ref, muxed_id, memo_text, metadata)
    select owner, 'customer ' || key, key, 'memo ' || key, json_build_object('wallet', owner) from made;
  insert into deposits (id, operation_id, ledger_closed_at, stream_id, epoch, rank, credited, status, asset,
      amount_stroops, tx_hash, sender, memo_type, customer_ref, attributed_by, provider, raw)
    select md5(n::text)::uuid, (n << 32) + 1, now(), owner, 1, 0, true, 'confirmed', 'native',
      n, md5(n::text), 'sender ' || n, 'none', 'customer ' || key, 'muxed_id', 'test', '{}' from made;
  insert into events (seq, id, type, body) select n, 'evt_' || md5(n::text) || '_credited', 'deposit.credited', '{}' from made;
  insert into deliveries (event_seq, endpoint_id) select key, 'endpoint ' || owner from made;
  insert into contract_events (id, position, ledger_closed_at, stream_id, epoch, event_index, sets_price, type,
      creator, actor, amount, tx_hash, topics, value, raw)
    select md5(n::text)::uuid, n << 32, now(), owner, 1, 0, true, 'KEY_BOUGHT',
      'creator ' || key, 'actor ' || key, 1, md5(n::text), '[]', '1', '{}' from made;
  insert into holdings (stream_id, owner, creator, balance) select owner, 'actor ' || key, 'creator 1', n from made;
  drop table made`;

const ANALYZE = `analyze ${TABLES.join()}`;
const STATISTICS = {
  no: [fill(1, ROWS)],
  stale: [fill(1, OWNERS), ANALYZE, fill(OWNERS + 1, ROWS)],
  fresh: [fill(1, ROWS), ANALYZE],
};

/** The rows that a plan took from a table, whether it kept them or not. */
function rowsRead(node, table) {
  const below = (node.Plans ?? []).reduce((sum, child) => sum + rowsRead(child, table), 0);
  if (node["Relation Name"] !== table || node["Node Type"] === "ModifyTable") return below;
  const dropped = (node["Rows Removed by Filter"] ?? 0) + (node["Rows Removed by Index Recheck"] ?? 0);
  return below + (node["Actual Rows"] + dropped) * node["Actual Loops"];
}

const upTo = (count) => Array.from({ length: count }, (_, at) => at + 1);
const routingsFor = (keys) => keys.flatMap((key) => [{ id: BigInt(key) }, { text: `memo ${key}` }]);
const stream = { id: 1, epoch: 1 };
const contract = { stream, foldedThrough: BigInt(ROWS) << 32n };
const page = { order: "newest", limit: 20 };

describe.each(Object.keys(STATISTICS))("with %s statistics", (statistics) => {
  const name = `plans_${statistics}`;
  let client: pg.Client;

  beforeAll(async () => {
    await execute(inject("postgresUrl"), `create database ${name} template ${TEMPLATE}`);
    client = new pg.Client(withPath(inject("postgresUrl"), name));
    await client.connect();
    for (const table of TABLES) await client.query(`alter table ${table} set (autovacuum_enabled = false)`);
    await client.query(`
      insert into installation (passphrase) values ('test');
      insert into endpoints (id, url, secret) select 'endpoint ' || n, '', '' from generate_series(1, ${OWNERS}) n;
      insert into creators (stream_id, creator, supply, holders, overdrawn, registrations) values (1, 'creator 1', 1, 1, 0, 1)`);
    for (const step of STATISTICS[statistics]) await client.query(step);
  });

  afterAll(async () => {
    await client?.end();
    await execute(inject("postgresUrl"), `drop database if exists ${name} with (force)`);
  });

  /** Runs some of the product's queries and undoes them. `read` counts the rows that they took from a table. */
  async function explained(work) {
    const plans = [];
    async function query(config, values) {
      await client.query("savepoint explaining");
      const { rows } = await client.query(
        `explain (analyze, timing off, format json) ${config.text}`,
        values,
      );
      plans.push(rows[0]["QUERY PLAN"][0].Plan);
      await client.query("rollback to explaining");
      return client.query(config, values);
    }
    await client.query("begin");
    try {
      const result = await work(drizzle({ client: { query }, casing: "snake_case" }));
      const read = (table) => plans.reduce((sum, plan) => sum + rowsRead(plan, table), 0);
      return { result, read, queries: plans.length };
    } finally {
      await client.query("rollback");
    }
  }

  test("the verifier's tick reads no deposit while none is pending or in doubt", async () => {
    const { read } = await explained(async (db) => [
      await readHistoryState(db),
      await hasPendingThrough(db, ROWS),
    ]);
    expect(read("deposits")).toBe(0);
  });

  test("counting and saving some recent deposits reads only those", async () => {
    const span = { after: BigInt(ROWS - 19) << 32n, through: BigInt(ROWS + 1) << 32n };
    const { result, read } = await explained(async (db) => {
      await saveDeposits(db, await conflictingDeposits(db, stream, span, []));
      return countPaymentsIn(db, stream, span);
    });
    expect(result.count).toBe(20);
    expect(read("deposits")).toBeLessThanOrEqual(100);
  });

  test("a customer look-up reads one row a key, however many wallets share the key", async () => {
    const wanted = [7, 1, OWNERS].map((streamId) => ({ streamId, routings: routingsFor(upTo(20)) }));
    const { result, read, queries } = await explained((db) => lookUpCustomers(db, wanted));
    expect(read("addresses")).toBeLessThanOrEqual(120);
    expect(queries).toBe(1);
    for (const [at, { streamId }] of wanted.entries()) {
      const customer = { customerRef: "customer 20", metadata: { wallet: streamId } };
      expect(result[at].byId.get(20n)).toMatchObject(customer);
      expect(result[at].byMemoText.get("memo 20")).toMatchObject(customer);
    }
  });

  test("a customer look-up never answers with the next key or another wallet's customer", async () => {
    const wanted = [
      { streamId: 1, routings: routingsFor([0, 26, ROWS + 1]) },
      { streamId: 2, routings: routingsFor([ROWS]) },
      { streamId: 0, routings: routingsFor([1]) },
      { streamId: 3, routings: [] },
    ];
    const { result, read } = await explained((db) => lookUpCustomers(db, wanted));
    expect(result).toEqual(wanted.map(() => ({ byId: new Map(), byMemoText: new Map() })));
    expect(read("addresses")).toBeLessThanOrEqual(10);
  });

  test("a deposit's metadata reads one customer", async () => {
    const past = [1, 1002n << 32n, 0, 0, "0".repeat(32)];
    const { result, read } = await explained((db) => selectDeposits(db, {}, { ...page, past }));
    expect(result.map(({ metadata }) => metadata.wallet)).toEqual(result.map(({ streamId }) => streamId));
    expect(result).toHaveLength(20);
    expect(read("addresses")).toBeLessThanOrEqual(25);
    expect(read("deposits")).toBeLessThanOrEqual(25);
  });

  test.each([
    ["sender", { sender: "sender 77" }],
    ["amount", { amountStroops: 77n }],
    ["operation", { operationId: (77n << 32n) + 1n }],
  ])("a search by %s reads only its deposit", async (_, filter) => {
    const { result, read } = await explained((db) => selectDeposits(db, filter, page));
    expect(result).toMatchObject([{ ledger: 77 }]);
    expect(read("deposits")).toBeLessThanOrEqual(2);
  });

  test("a commit's search for conflicts reads only its range, however many ids it has", async () => {
    const ids = upTo(800).map((n) => String(n).padStart(32, "0"));
    const span = { after: 9000n << 32n, through: 9010n << 32n };
    const { result, read } = await explained((db) => conflictingDeposits(db, stream, span, ids));
    expect(result).toHaveLength(10);
    expect(read("deposits")).toBeLessThanOrEqual(10);
  });

  test("claiming and deleting deliveries reads neither the backlog nor other endpoints' rows", async () => {
    const { result, read } = await explained(async (db) => {
      const claimed = await claimDue(db, "endpoint 1", "current", 20, 1000);
      await deleteDelivered(db, "endpoint 1", claimed);
      return (await client.query("select count(*)::integer from deliveries")).rows[0].count;
    });
    expect(result).toBe(ROWS - 20);
    expect(read("deliveries")).toBeLessThanOrEqual(4 * 20);
    expect(read("events")).toBeLessThanOrEqual(20);
  });

  test("counting due deliveries reads each once", async () => {
    const { result, read } = await explained(countDue);
    expect(result.count).toBe(ROWS);
    expect(read("deliveries")).toBeLessThanOrEqual(ROWS + 2 * OWNERS);
  });

  test("a deposit's events are found by their ids", async () => {
    const [{ subject }] = (await client.query("select md5('9000') as subject")).rows;
    const { result, read } = await explained(async (db) => [
      await eventsAbout(db, subject),
      await countRedeliveries(db, { subjects: [subject], endpointId: "endpoint 1" }),
    ]);
    expect(result).toMatchObject([[{ type: "deposit.credited" }], [{ deliveries: 1 }]]);
    expect(read("events")).toBeLessThanOrEqual(2);
  });

  test("an address's activity reads only its own events", async () => {
    const filter = { only: "activity", actor: "actor 3" };
    const { result, read } = await explained((db) => selectFolded(db, contract, filter, 20));
    expect(result.events).toHaveLength(1);
    expect(read("contract_events")).toBeLessThanOrEqual(2);
  });

  test("holders and holdings read neither a whole contract nor other contracts", async () => {
    const { result, read } = await explained(async (db) => [
      await selectHolders(db, contract, "creator 1", undefined, 20),
      await selectHoldings(db, contract, "actor 3", undefined, 20),
    ]);
    expect(result.map(({ length }) => length)).toEqual([20, 1]);
    expect(read("holdings")).toBeLessThanOrEqual(25);
  });
});
