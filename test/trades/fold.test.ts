import fc from "fast-check";
import { expect, test } from "vitest";
import { airdrop, buy, register, tradeTruth } from "../../libs/dev/simulator/creator-keys.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { attributeJob } from "../../libs/pipeline/attribute/attribute.ts";
import { commitJob } from "../../libs/pipeline/commit/commit.ts";
import { JOB_VERSION } from "../../libs/platform/queues/jobs.ts";
import { findStream } from "../../libs/store/streams/streams.ts";
import { modelsOf, startMarket } from "./support.ts";

/** Commits the job for a run of ledgers, with the events that the provider has for them. */
async function committer({ world, contract }) {
  const { db } = world.context;
  const params = { startLedger: 1000, filters: [{ contractIds: [contract] }], pagination: { limit: 1000 } };
  const body = JSON.stringify({ method: "getEvents", params });
  const { result } = await (await fetch(world.provider.rpcUrl, { method: "POST", body })).json();
  return async (first, last) => {
    const job = await attributeJob(world.context, {
      v: JOB_VERSION,
      provider: "simulated",
      parts: [
        {
          stream: {
            address: contract,
            kind: "contract",
            generation: (await findStream(db, contract)).generation,
          },
          after: String(ledgerEnd(first - 1)),
          through: String(ledgerEnd(last)),
          records: result.events
            .filter(({ ledger }) => ledger >= first && ledger <= last)
            .map((raw) => ({ position: String(BigInt(raw.id.slice(0, 19)) + 1n), raw })),
        },
      ],
    });
    return commitJob(world.context, job);
  };
}

test("jobs in any order, overlap and repetition give a plain fold of all before the cursor, and no more", async () => {
  const market = await startMarket({ services: ["api"] });
  const { world, chain, contract } = market;
  const [FIRST, LAST] = [1001, 1010];
  while (chain.latestLedger < LAST) market.trade(12);
  expect(new Set(market.truth().activity.map(({ type }) => type)).size).toBeGreaterThanOrEqual(5);
  await market.watch({ start_ledger: FIRST });
  const commit = await committer(market);
  const run = fc
    .tuple(fc.integer({ min: FIRST, max: LAST }), fc.nat(3))
    .map(([first, more]) => [first, Math.min(LAST, first + more)]);
  const rounds = fc.array(fc.array(run, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 4 });

  const property = fc.asyncProperty(rounds, async (concurrentRuns) => {
    await world.sql(`delete from contract_events; delete from holdings; delete from creators; delete from events;
      update streams set covered = '{}'; update contracts set folded_through = 0`);
    const committed = new Set();
    for (const runs of [...concurrentRuns, [[FIRST, LAST]]]) {
      await Promise.all(runs.map(([first, last]) => commit(first, last)));
      for (const [first, last] of runs)
        for (let ledger = first; ledger <= last; ledger++) committed.add(ledger);
      let unread = FIRST;
      while (committed.has(unread)) unread++;
      const ledgers = chain.ledgers.filter(({ sequence }) => sequence < unread);
      expect(await modelsOf(market)).toEqual(tradeTruth({ ledgers }, contract));
    }
    const trades = market.truth().activity.filter(({ type }) => type === "KEY_BOUGHT" || type === "KEY_SOLD");
    expect(await world.sql("select from events where type like 'trade.%'")).toHaveLength(trades.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
  expect(await world.sql("select cause from dead_letters")).toEqual([]);
});

test("completeness follows the cursor: not while earlier history is being read, nor past it", async () => {
  const market = await startMarket({ services: ["api"] });
  const { world, contract, base, emit, get, all } = market;
  const [[creator], [buyer]] = [market.creators, market.traders];
  const reasons = async () => [
    (await get(`/creators/${creator}`)).incomplete_reasons,
    (await get(`/holdings/${buyer}`)).incomplete_reasons,
  ];
  emit(register(contract, { creator }));
  for (const pricePaid of [1n, 2n, 3n]) emit(buy(contract, { creator, buyer, pricePaid }));
  emit(airdrop(contract, { creator, totalKeys: 2, totalCost: 9n, recipientCount: 2 }));
  await market.watch({ start_ledger: 1003 });
  const commit = await committer(market);
  await commit(1003, 1003);
  expect(await reasons()).toEqual([["started_mid_history"], ["started_mid_history"]]);

  await world.api.must("PATCH", base, { start_ledger: 1001 });
  await commit(1001, 1001);
  expect(await reasons()).toEqual([["started_mid_history"], ["started_mid_history"]]);
  await commit(1002, 1002);
  await commit(1005, 1005);
  expect(await reasons()).toEqual([[], []]);
  expect(await all("/events")).toHaveLength(3);
  expect(await get(`/creators/${creator}`)).toMatchObject({ current_price: "2", supply: "2" });

  await commit(1004, 1004);
  expect(await reasons()).toEqual([["airdrop"], ["airdrop"]]);
});
