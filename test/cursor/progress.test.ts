import fc from "fast-check";
import { expect, test } from "vitest";
import { applyChange } from "../../libs/domain/ranges/progress.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { startWorld } from "../support/world.ts";

const setsOf = ({ id, covered, gaps, quiet }) => ({ id, covered, gaps, quiet });

async function startStreams(count) {
  const world = await startWorld({ services: ["api"] });
  for (let added = 0; added < count; added++) await world.addWallet();
  return { world, store: world.context.store };
}

test("changes to single streams and to idle wallets give the same ranges in SQL as in memory", async () => {
  const { world, store } = await startStreams(3);
  const span = fc
    .tuple(fc.nat(40), fc.nat(8))
    .map(([from, length]) => ({ after: BigInt(from), through: BigInt(from + length) }));
  const spans = fc.array(span, { maxLength: 2 });
  const change = fc.record({ covered: spans, quiet: spans, unavailable: spans });
  const step = fc.oneof(
    fc.record({ who: fc.subarray([0, 1, 2]), change }),
    fc.record({ who: fc.subarray([0, 1, 2]), skip: fc.integer({ min: -3, max: 2 }), length: fc.nat(4) }),
  );
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
    await world.sql(`update streams set covered = '{}', gaps = '{}', quiet = '{}', idle_after = null;
      update installation set idle_through = 0, idle_quiet_through = 0`);
    const model = await store.activeStreams();
    // Idle wallets are advanced at their tail, past any gap.
    let [cursor, quietThrough] = [100n, 0n];
    for (const { who, change, skip, length } of steps) {
      const streams = who.map((index) => model[index]);
      let made = change;
      if (change) await store.advanceStreams(streams.map((stream) => ({ stream, ...change })));
      else {
        const read = { after: cursor + BigInt(skip), through: cursor + BigInt(skip + length) };
        if (read.through >= cursor) [cursor, quietThrough] = [read.through, read.through + 2n];
        made = { covered: [read], quiet: [{ after: read.through, through: quietThrough }] };
        await store.advanceIdle(streams, read, quietThrough);
      }
      for (const index of who) model[index] = applyChange(model[index], made);
      expect((await store.activeStreams()).map(setsOf)).toEqual(model.map(setsOf));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a ledger that pays no wallet rewrites none, and one that is left out stays where it was", async () => {
  const { world, store } = await startStreams(3);
  const [first, ...others] = await store.activeStreams();
  const advance = (wallets, ledger) =>
    store.advanceIdle(wallets, { after: ledgerEnd(ledger - 1), through: ledgerEnd(ledger) }, 0n);
  const versions = () => world.sql("select xmin::text from streams order by id");
  await advance([first, ...others], 1001);
  const before = await versions();
  await advance([first, ...others], 1002);
  expect(await versions()).toEqual(before);
  await advance(others, 1003);
  const reached = (await store.activeStreams()).map(({ covered }) => covered.at(-1).through);
  expect(reached).toEqual([1002, 1003, 1003].map(ledgerEnd));
});
