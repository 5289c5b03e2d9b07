import { nativeToScVal, xdr } from "@stellar/stellar-sdk/base";
import { expect, test } from "vitest";
import { toJson } from "../../libs/domain/stellar/scval.ts";
import { readContractEvent } from "../../libs/domain/trades/contract-event.ts";
import { recorded, recordedEvents } from "./recorded.ts";
import { startMarket, symbol } from "./support.ts";

const CREATOR = "CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAHK3M";
const TRADER = "CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAITA4";

test("what the creator-keys contract emitted is read, in its present and older shapes", async (context) => {
  const { world, chain, contract, call, emit, watch, caughtUp, all, get } = await startMarket();
  const eventsOf = (name) => recordedEvents(context, `trade-events/${name}`, contract);
  const names = "register buy buy-legacy-vec buy-legacy-u32 sell-zero-proceeds buyback buy-large-price";
  chain.close(
    names.split(" ").map((name) => call(...eventsOf(name))),
    new Date("2026-08-01T12:00:00Z"),
  );
  // No snapshot holds the older sell, a bare supply, so it is made from the older buy.
  const [oldBuy] = eventsOf("buy-legacy-u32");
  emit({ ...oldBuy, topics: oldBuy.topics.with(0, symbol("sell")) });
  await watch();
  await caughtUp();

  const activity = (await all("/activity")).reverse();
  expect(activity.map(({ type, actor, amount, price }) => [type, actor, amount, price])).toEqual([
    ["CREATOR_REGISTERED", CREATOR, null, null],
    ["KEY_BOUGHT", TRADER, "1", "100"],
    ["KEY_BOUGHT", TRADER, "1", "500"],
    ["KEY_BOUGHT", TRADER, "1", null],
    ["KEY_SOLD", TRADER, "1", "0"],
    ["KEY_BOUGHT_BACK", CREATOR, "1", "1100"],
    ["KEY_BOUGHT", CREATOR, "1", "9223372036854775"],
    ["KEY_SOLD", TRADER, "1", null],
  ]);
  expect(activity[1]).toMatchObject({
    creator: CREATOR,
    fee_paid: null,
    traded_at: "2026-08-01T12:00:00Z",
    ledger: 1001,
    tx_hash: chain.ledger(1001).transactions[1].hash,
  });
  expect(await get(`/creators/${CREATOR}`)).toMatchObject({ current_price: "500", supply: "1" });
  expect(await all("/events?topic=ttl_ext")).toHaveLength(3);
  expect(await world.sql("select cause from dead_letters")).toEqual([]);
});

test("other contracts' events are kept raw and decoded, and filtered by topic", async (context) => {
  const { chain, contract, call, watch, caughtUp, all } = await startMarket();
  const names = ["scval_soroswap_swap", "scval_phoenix_swap", "scval_reflector", "getEvents_sac_transfers"];
  chain.close(names.map((name) => call(...recordedEvents(context, `rpc/${name}`, contract))));
  chain.close([
    call({ contract, topics: [symbol("odd"), nativeToScVal("a\0b")], value: nativeToScVal("\0\\\t\n") }),
  ]);
  await watch();
  await caughtUp();

  const swap = recorded(context, "rpc/scval_soroswap_swap");
  expect(await all("/events?topic=SoroswapPair&topic_1=swap")).toMatchObject([
    {
      value: { amount_0_in: "201193747", amount_1_out: "3669719116", to: expect.stringMatching(/^C/) },
      topics_xdr: swap.topics,
      value_xdr: swap.value,
      fault: null,
    },
  ]);
  expect(await all("/events?topic_1=actual received amount")).toMatchObject([{ value: "1656703629" }]);
  const [oracle] = await all("/events?topic=REFLECTOR");
  expect(oracle.value.update_data[0]).toEqual(["BTC", String(0x6b992eac2858ea03n)]);
  expect(await all("/events?topic_3=native")).toHaveLength(2);
  expect(await all("/events?topic=odd")).toMatchObject([{ topics: ["odd", "a\0b"], value: "\0\\\t\n" }]);
  expect((await all("/events?topic=swap&limit=3")).map((row) => row.event_index)).toEqual([
    7, 6, 5, 4, 3, 2, 1, 0,
  ]);
  expect(await all("/activity")).toEqual([]);
});

test("events as RPC really sent them each get an id of their own", (context) => {
  const events = ["custom_contract_2024", "fee_events", "sac_transfers"].flatMap((name) => {
    const answer = recorded(context, `rpc/getEvents_${name}`);
    return (answer.result ?? answer).events;
  });
  const read = events.map((event) => readContractEvent(event, "a network", event.contractId));
  expect(new Set(read.map(({ id }) => id)).size).toBe(8);
  expect(
    read.map(({ position, ledgerClosedAt, fault }) => [Number(position >> 32n), ledgerClosedAt, fault]),
  ).toEqual(events.map(({ ledger, ledgerClosedAt }) => [ledger, ledgerClosedAt, null]));
});

const entry = (key, val) => new xdr.ScMapEntry({ key, val });
const u32 = (value) => xdr.ScVal.scvU32(value);

test.for([
  ["u64", 2n ** 64n - 1n],
  ["i64", -(2n ** 63n)],
  ["i128", 2n ** 127n - 1n],
  ["i128", -(2n ** 127n)],
  ["i128", -1n],
  ["u128", 2n ** 128n - 1n],
  ["i256", -(2n ** 255n)],
  ["u256", 2n ** 256n - 1n],
])("%s %s is decoded exactly", ([type, value]) => {
  expect(toJson(nativeToScVal(value, { type }))).toBe(String(value));
});

test.for([
  ["void", xdr.ScVal.scvVoid(), null],
  ["bytes", nativeToScVal(Buffer.from([0, 255])), "AP8="],
  ["a map by number", xdr.ScVal.scvMap([entry(u32(1), u32(2))]), [{ key: 1, value: 2 }]],
  [
    "a map whose keys are spelt alike",
    xdr.ScVal.scvMap([entry(nativeToScVal("a"), u32(1)), entry(symbol("a"), u32(2))]),
    [1, 2].map((value) => ({ key: "a", value })),
  ],
  ["a value with no plain form", xdr.ScVal.scvLedgerKeyContractInstance(), { xdr: "AAAAFA==" }],
])("%s has the documented form", ([, value, json]) => {
  expect(toJson(value)).toEqual(json);
});
