import fc from "fast-check";
import { expect, test } from "vitest";
import { cursorOf } from "../../libs/domain/ranges/progress.ts";
import { OPEN_END } from "../../libs/domain/ranges/spans.ts";
import { attributeJob } from "../../libs/pipeline/attribute/attribute.ts";
import { commitJob } from "../../libs/pipeline/commit/commit.ts";
import { rawJobsFor } from "../../libs/platform/queues/raw-jobs.ts";
import { findStream } from "../../libs/store/streams/streams.ts";
import { startWorld } from "../support/world.ts";

const RECORDS = 10;

/** A stream whose every third record is outgoing, and the job for any slice of it. */
async function startStream() {
  const world = await startWorld({ services: ["api"] });
  const { db, pool } = world.context;
  const wallet = await world.addWallet();
  await world.addCustomer(wallet, "ada", { muxed_id: "1" });
  for (let index = 0; index < RECORDS; index++) {
    if (index % 3 === 2) world.pay(world.chain.random.account(), { from: wallet });
    else world.pay(wallet, { muxedId: BigInt(index % 2) });
  }
  const { start, generation } = await findStream(db, wallet);
  const { records } = await pool.providers[0].source.read({
    addresses: new Set([wallet]),
    after: start,
    through: OPEN_END,
    urgency: "tip",
  });
  const bounds = [start, ...records.map(({ position }) => position)];
  const stream = { address: wallet, kind: "wallet", generation };
  const jobFor = (from, to) => {
    const slice = structuredClone(records.slice(from, to));
    const span = { stream, after: bounds[from], through: bounds[to], records: slice };
    // Enough empty records to make one run of it.
    const padding = Array(51).fill({
      record: { position: slice.at(-1).record.position, arrivals: [] },
      raws: [],
    });
    return attributeJob(
      world.context,
      rawJobsFor("simulated", [{ ...span, records: [...slice, ...padding] }])[0],
    );
  };
  const state = async () => ({
    cursor: cursorOf(await findStream(db, wallet)),
    deposits: (await world.sql("select operation_id from deposits order by 1")).flatMap(Object.values),
    events: (await world.sql("select body::json #>> '{data,operation_id}' from events order by 1")).flatMap(
      Object.values,
    ),
  });
  return { world, wallet, bounds, jobFor, state };
}

test("jobs in any order, overlap and repetition record each deposit once, and the cursor skips nothing", async () => {
  const { world, wallet, bounds, jobFor, state } = await startStream();
  const slice = fc
    .tuple(fc.nat(RECORDS - 1), fc.integer({ min: 1, max: 5 }))
    .map(([from, length]) => [from, Math.min(RECORDS, from + length)]);
  const rounds = fc.array(fc.array(slice, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 4 });

  const property = fc.asyncProperty(rounds, async (concurrentSlices) => {
    await world.sql("delete from deposits; delete from events; update streams set covered = '{}'");
    const committed = new Set();
    for (const slices of [...concurrentSlices, [[0, RECORDS]]]) {
      const jobs = await Promise.all(slices.map(([from, to]) => jobFor(from, to)));
      await Promise.all(jobs.map((job) => commitJob(world.context, job)));
      for (const [from, to] of slices) for (let at = from; at < to; at++) committed.add(bounds[at + 1]);

      const ids = world.chain
        .arrivals(wallet)
        .filter(({ operationId }) => committed.has(operationId))
        .map(({ operationId }) => String(operationId));
      const cursor = bounds.find((_, at) => !committed.has(bounds[at + 1]));
      expect(await state()).toEqual({ cursor, deposits: ids, events: ids });
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
  expect(await world.sql("select cause from dead_letters")).toEqual([]);
});

test("a job leaves nothing behind if its events or its range cannot be written, or its generation is gone", async () => {
  const { world, jobFor, state } = await startStream();
  const [job, untouched] = [await jobFor(0, RECORDS), await state()];
  for (const table of ["events", "streams"]) {
    await world.sql(`alter table ${table} add constraint refuse check (false) not valid`);
    await expect(commitJob(world.context, job)).rejects.toThrow();
    await world.sql(`alter table ${table} drop constraint refuse`);
    expect(await state()).toEqual(untouched);
  }
  await world.sql("update streams set generation = 'rewound'");
  expect(await commitJob(world.context, job)).toBeUndefined();
  expect(await state()).toEqual(untouched);
});

test("neither a changed TOID nor a changed hash gives a second row", async () => {
  const { world, jobFor, state } = await startStream();
  const [job, next] = [await jobFor(0, 1), await jobFor(2, 3)];
  await commitJob(world.context, job);
  const once = await state();
  const [[part], [nextPart]] = [job.parts, next.parts];
  const [deposit] = part.deposits;
  for (const replay of [
    { ...nextPart, ignored: [], deposits: [{ ...deposit, operationId: nextPart.through }] },
    { ...part, deposits: [{ ...deposit, id: "f".repeat(32), txHash: "f".repeat(64) }] },
  ]) {
    expect(await commitJob(world.context, { ...job, parts: [replay] })).toMatchObject({
      recorded: 0,
      replayed: 1,
    });
  }
  expect(await state()).toEqual(once);
});
