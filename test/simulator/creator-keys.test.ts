import { expect, test } from "vitest";
import { Chain, type ContractEvent } from "../../libs/dev/simulator/chain.ts";
import {
  buy,
  buyback,
  KeyMarket,
  register,
  sell,
  tradeTruth,
  xfer,
} from "../../libs/dev/simulator/creator-keys.ts";
import type { WireRecord } from "../../libs/dev/simulator/provider.ts";
import { Random } from "../../libs/dev/simulator/random.ts";
import { recording } from "./support.ts";

const random = new Random(1);
const [contract, creator, trader] = [random.contract(), random.account(), random.account()];

const shapeOf = (topics: WireRecord[], data: WireRecord): unknown[] => [
  topics.map((topic) => topic.symbol ?? Object.keys(topic)),
  data.map.map(({ key, val }: WireRecord) => [key.symbol, Object.keys(val)]),
];

test.for<[string, ContractEvent]>([
  ["register", register(contract, { creator })],
  ["buy", buy(contract, { creator, buyer: trader, pricePaid: 1n })],
  ["sell-zero-proceeds", sell(contract, { creator, seller: trader, proceeds: 0n })],
  ["buyback", buyback(contract, { creator, amount: 1, pricePaid: 1n })],
])("%s has the shape that the contract emits", ([name, event], context) => {
  const real = recording(context, `trade-events/${name}`).events[0].event.body.v0;
  const { topics, value } = JSON.parse(JSON.stringify(event));
  expect(shapeOf(topics, value)).toEqual(shapeOf(real.topics, real.data));
});

test("the truth follows the chain as it stands", () => {
  const chain = new Chain({ seed: 1 });
  const close = (...events: ContractEvent[]): unknown =>
    chain.close([{ operations: [{ type: "invoke", from: trader, events }] }]);
  close(buy(contract, { creator, buyer: trader, quantity: 3, pricePaid: 30n }));
  close(
    sell(contract, { creator, seller: trader, proceeds: 0n }),
    xfer(contract, { creator, from: trader, to: creator, amount: 1 }),
    buyback(contract, { creator, amount: 1, pricePaid: 99n }),
  );
  const { balances, prices } = tradeTruth(chain, contract);
  expect([[...(balances.get(creator) ?? [])], prices.get(creator)]).toEqual([[[trader, 1n]], 10n]);
  chain.rewind(1001);
  expect(tradeTruth(chain, contract).balances.get(creator)?.get(trader)).toBe(3n);
});

test("a market never oversells and keeps to its skew", () => {
  const chain = new Chain({ seed: 1 });
  const market = new KeyMarket(chain.random, { contract, creators: 5, traders: 20, skew: 0.9 });
  for (let ledger = 0; ledger < 100; ledger++) {
    chain.close(Array.from({ length: 10 }, () => market.next()));
    const held = [...tradeTruth(chain, contract).balances.values()].flatMap((holders) => [
      ...holders.values(),
    ]);
    expect(held.filter((balance) => balance < 0n)).toEqual([]);
  }
  const { activity } = tradeTruth(chain, contract);
  expect(new Set(activity.map(({ type }) => type)).size).toBe(6);
  expect(activity.filter((each) => each.creator === market.creators[0]).length / 1000).toBeCloseTo(0.9, 1);
});
