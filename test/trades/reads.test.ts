import { expect, test } from "vitest";
import {
  airdrop,
  allocClaim,
  buy,
  buyback,
  register,
  sell,
  xfer,
} from "../../libs/dev/simulator/creator-keys.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { startMarket, symbol } from "./support.ts";

const hoursAgo = (hours) => new Date(Date.now() - hours * 3_600_000);

test("the last trade in chain order sets the price, and the one of a day ago is the last at or before then", async () => {
  const { chain, contract, call, creators, traders, watch, caughtUp, get, all } = await startMarket();
  const [busy, young, idle] = creators;
  const bought = (creator, pricePaid, quantity = 1) =>
    buy(contract, { creator, buyer: traders[0], pricePaid, quantity });
  const sold = (creator, proceeds) => sell(contract, { creator, seller: traders[0], proceeds });
  chain.close([call(bought(busy, 100n)), call(bought(idle, 7n))], hoursAgo(50));
  chain.close([call(bought(busy, 200n)), call(bought(busy, 900n, 3), bought(idle, 8n))], hoursAgo(24));
  chain.close([call(bought(busy, 400n)), call(bought(young, 30n))], hoursAgo(23.9));
  chain.close([
    call(bought(busy, 600n)),
    call(bought(busy, 700n), sold(busy, 500n), sold(young, 10n)),
    call(sold(busy, 0n)),
    call(allocClaim(contract, { creator: busy, amount: 1 })),
    call(buyback(contract, { creator: busy, amount: 1, pricePaid: 999n })),
  ]);
  await watch();
  await caughtUp();

  const pricesOf = async (creator) => {
    const row = await get(`/creators/${creator}`);
    return [row.current_price, row.price_24h_ago, row.price_change_24h_percent];
  };
  expect(await pricesOf(busy)).toEqual(["500", "300", "66.67"]);
  expect(await pricesOf(young)).toEqual(["10", "30", "-66.67"]);
  expect(await pricesOf(idle)).toEqual(["8", "8", "0.00"]);
  const history = await all(`/creators/${busy}/prices?limit=2`);
  expect(history.map(({ price }) => price)).toEqual(["500", "700", "600", "400", "300", "200", "100"]);
});

test("holders have rank and share, holdings an exact value, and every list pages", async () => {
  const { world, contract, base, emit, creators, traders, watch, caughtUp, get, all } = await startMarket();
  const [dear, cheap, unpriced] = creators;
  const [whale, gone, ...tied] = traders;
  const MAX = 2n ** 127n - 1n;
  emit(
    ...creators.map((creator) => register(contract, { creator })),
    buy(contract, { creator: cheap, buyer: whale, quantity: 9, pricePaid: 45n }),
    allocClaim(contract, { creator: unpriced, amount: 5 }),
    xfer(contract, { creator: unpriced, from: unpriced, to: whale, amount: 2 }),
    buy(contract, { creator: dear, buyer: gone, quantity: 4, pricePaid: 4n }),
    xfer(contract, { creator: dear, from: gone, to: whale, amount: 4 }),
    ...tied.map((buyer) => buy(contract, { creator: dear, buyer, pricePaid: MAX })),
  );
  await watch();
  const other = await world.addContract();
  emit(buy(other, { creator: dear, buyer: whale, pricePaid: 1n }));
  await world.caughtUp(other);
  await caughtUp();

  expect(await all(`/creators/${dear}/holders?limit=1`)).toEqual([
    { address: whale, balance: "4", rank: 1, share_percent: "57.14" },
    ...tied
      .toSorted()
      .map((address, at) => ({ address, balance: "1", rank: at + 2, share_percent: "14.29" })),
  ]);
  expect(await all(`/holdings/${whale}?limit=1`)).toEqual([
    { creator: dear, balance: "4", current_price: String(MAX), value: String(4n * MAX) },
    { creator: cheap, balance: "9", current_price: "5", value: "45" },
    { creator: unpriced, balance: "2", current_price: null, value: null },
  ]);
  expect(await get(`/holdings/${gone}`)).toMatchObject({ data: [], holdings_complete: true });
  expect(await get(`/creators/${dear}`)).toMatchObject({ supply: "7", holders: 4 });
  expect((await all("/creators?limit=1")).map(({ creator }) => creator)).toEqual(creators.toSorted());
  expect((await world.api.all("/v1/contracts?limit=1")).map((row) => row.contract_id)).toEqual([
    other,
    contract,
  ]);

  const activity = await all("/activity");
  for (const filter of [
    { creator: dear },
    { actor: gone },
    { type: "KEY_TRANSFERRED" },
    { creator: dear, type: "KEY_BOUGHT" },
  ]) {
    const kept = activity.filter((row) =>
      Object.entries(filter).every(([name, value]) => row[name] === value),
    );
    expect(kept.length).toBeGreaterThan(1);
    expect(await all(`/activity?limit=1&${new URLSearchParams(filter)}`)).toEqual(kept);
  }
  for (const list of ["events", "activity", "creators", `creators/${dear}/holders`, `holdings/${whale}`])
    expect((await world.api.get(`${base}/${list}?cursor=nonsense`)).status, list).toBe(400);
  expect((await world.api.get(`${base}/creators/${whale}`)).status).toBe(404);
});

test("a doubt about one creator's holdings is told for that creator and for every wallet", async () => {
  const { chain, contract, emit, creators, traders, watch, caughtUp, get } = await startMarket();
  const [dropped, referred, overdrawn] = creators;
  const [sound, trader] = [chain.random.account(), traders[0]];
  const bought = buy(contract, { creator: referred, buyer: trader, pricePaid: 1n });
  emit(
    ...[...creators, sound].map((creator) => register(contract, { creator })),
    airdrop(contract, { creator: dropped, totalKeys: 2, totalCost: 9n, recipientCount: 2 }),
    { ...bought, topics: bought.topics.with(0, symbol("referral")) },
    sell(contract, { creator: overdrawn, seller: trader, proceeds: 1n }),
  );
  await watch();
  await caughtUp();
  const pages = await Promise.all([...creators, sound].map((creator) => get(`/creators/${creator}/holders`)));
  expect(pages.map((page) => [page.holdings_complete, page.incomplete_reasons, page.data])).toEqual([
    [false, ["airdrop"], []],
    [false, ["referral"], []],
    [false, ["started_mid_history"], []],
    [true, [], []],
  ]);
  expect((await get(`/holdings/${trader}`)).incomplete_reasons.sort()).toEqual([
    "airdrop",
    "referral",
    "started_mid_history",
  ]);
});

test("trades and raw events reach the endpoints of their contract or creator", async () => {
  const { world, contract, emit, creators, traders, watch, caughtUp, all } = await startMarket();
  const [[creator, rival], [trader]] = [creators, traders];
  await watch();
  const other = await world.addContract();
  const events = ["trade.bought", "trade.sold"];
  const byContract = await startReceiver(world, { events, contract });
  const byCreator = await startReceiver(world, { events, creator });
  const byBoth = await startReceiver(world, { events, contract, creator });
  emit(
    register(contract, { creator }),
    buy(contract, { creator, buyer: trader, pricePaid: 1n }),
    buy(contract, { creator: rival, buyer: trader, pricePaid: 2n }),
    buy(other, { creator, buyer: trader, pricePaid: 3n }),
  );
  await world.caughtUp(contract, other);
  const raw = await startReceiver(world, { events: ["contract.event"], contract });
  emit(sell(contract, { creator, seller: trader, proceeds: 4n }));
  await caughtUp();
  await eventually(() => world.sql("select from deliveries")).toEqual([]);

  const received = (receiver) =>
    receiver
      .events()
      .map(({ type, data }) => `${type} ${data.price}`)
      .sort();
  expect(received(byContract)).toEqual(["trade.bought 1", "trade.bought 2", "trade.sold 4"]);
  expect(received(byCreator)).toEqual(["trade.bought 1", "trade.bought 3", "trade.sold 4"]);
  expect(received(byBoth)).toEqual(["trade.bought 1", "trade.sold 4"]);
  expect(byBoth.events("trade.sold").map(({ data }) => data)).toEqual(await all("/activity?type=KEY_SOLD"));
  expect(raw.events().map(({ data }) => data)).toEqual(await all("/events?topic=sell"));
  // The buys came while no endpoint took raw events.
  const fed = (await world.api.all("/v1/events")).filter(({ type }) => type === "contract.event");
  expect(fed.map(({ data }) => data.topics[0])).toEqual(["register", "sell"]);
});
