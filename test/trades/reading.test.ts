import { expect, test } from "vitest";
import { buy, register, sell } from "../../libs/dev/simulator/creator-keys.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { recorded } from "./recorded.ts";
import { cliJson, modelsOf, startMarket } from "./support.ts";

test("an empty page at the scan cap is not taken for the tip", async () => {
  const market = await startMarket();
  const { chain, trade, watch, caughtUp, truth } = market;
  for (let ledger = 0; ledger < 20_050; ledger++) chain.close();
  trade(10);
  await watch();
  await caughtUp();
  expect(await modelsOf(market)).toEqual(truth());
});

test("pages that split an operation lose and repeat nothing", async () => {
  const market = await startMarket();
  const { chain, relay, contract, call, creators, traders, watch, caughtUp, truth } = market;
  relay.answer = ({ params, ...rest }, forward) =>
    forward({ ...rest, params: { ...params, pagination: { ...params.pagination, limit: 4 } } });
  const buys = (count) =>
    Array.from({ length: count }, (_, at) =>
      buy(contract, { creator: creators[0], buyer: traders[at % 5], pricePaid: BigInt(100 - at) }),
    );
  chain.close([3, 3, 11, 4, 1, 8].map((count) => call(...buys(count))));
  await watch();
  await caughtUp();
  expect(await modelsOf(market)).toEqual(truth());
});

test("an error under HTTP 200 is not an empty page", async (context) => {
  const refusals = [
    recorded(context, "rpc/error"),
    { error: { code: -32600, message: "database is locked" } },
  ];
  const market = await startMarket();
  market.relay.answer = (call, forward) => refusals.shift() ?? forward(call);
  market.trade(10);
  await market.watch();
  await market.caughtUp();
  expect(refusals).toEqual([]);
  expect(await modelsOf(market)).toEqual(market.truth());
  expect((await market.get()).gaps).toEqual([]);
});

test("pruned history is a gap that makes holdings incomplete, until a provider has it", async () => {
  const market = await startMarket();
  const { world, trade, watch, caughtUp, get, all, creators, truth } = market;
  for (let ledger = 0; ledger < 4; ledger++) trade(10);
  world.provider.faults.elderLedger = 1003;
  await watch();
  await caughtUp();
  expect((await get()).gaps).toEqual([{ from_ledger: 1000, to_ledger: 1002 }]);
  expect(await all("/activity")).toHaveLength(20);
  expect((await get(`/creators/${creators[0]}/holders`)).incomplete_reasons).toContain("gap");
  expect((await world.api.get("/health/indexer")).body.findings).toMatchObject([{ kind: "gap" }]);

  world.provider.heal();
  world.chain.close();
  await eventually(async () => (await get()).gaps).toEqual([]);
  expect(await modelsOf(market)).toEqual(truth());
  expect((await get(`/creators/${creators[0]}`)).holdings_complete).toBe(true);
});

test("an undecodable event is kept and alarmed, stops nothing, and is fixed by redeliver-job", async () => {
  const market = await startMarket();
  const { world, chain, relay, contract, call, emit, watch, caughtUp, get, all, truth } = market;
  const [[creator], [buyer]] = [market.creators, market.traders];
  const receiver = await startReceiver(world, { events: ["trade.bought"] });
  const buys = [10n, 20n].map((pricePaid) => buy(contract, { creator, buyer, pricePaid }));
  relay.answer = async (call, forward) => {
    const answer = await forward(call);
    for (const event of answer.result?.events ?? [])
      if (event.value === buys[1].value.toXdr("base64")) event.value = "3q2+7w==";
    return answer;
  };
  emit(register(contract, { creator }));
  chain.close([call(...buys)]);
  emit(sell(contract, { creator, seller: buyer, proceeds: 0n }));
  await watch();
  await caughtUp();

  const [, broken] = await all("/events");
  expect(broken).toMatchObject({
    topics: null,
    value_xdr: "3q2+7w==",
    fault: expect.stringContaining("XDR"),
  });
  expect(await all("/activity")).toHaveLength(3);
  expect(await get(`/creators/${creator}`)).toMatchObject({
    current_price: "10",
    incomplete_reasons: ["undecodable_event"],
  });
  expect((await world.api.get("/health/indexer")).body.findings).toMatchObject([{ kind: "dead_letters" }]);
  await eventually(() => world.logs.filter(({ msg }) => msg === "dead letter")).toHaveLength(1);

  relay.answer = (call, forward) => forward(call);
  expect(await cliJson(world, "redeliver-job", broken.operation_id)).toMatchObject({
    recorded: 1,
    problems: [],
  });
  expect(await modelsOf(market)).toEqual(truth());
  expect((await all("/events"))[1]).toMatchObject({ id: broken.id, fault: null });
  expect((await get(`/creators/${creator}`)).holdings_complete).toBe(true);
  expect(await world.api.all("/v1/dead-letters")).toEqual([]);
  await eventually(() =>
    receiver
      .events()
      .map(({ data }) => data.price)
      .sort(),
  ).toEqual(["10", "20"]);
});
