import { expect, test } from "vitest";
import { FIRST_BUSY_SEED, simulate } from "./run.ts";

const BATCHES = 10;
const SEEDS_A_BATCH = 20;

/** Every seed that has ever failed. A change to the harness or the product gives a seed another run. */
const ONCE_FAILED = [365, 537, 574, 686, 697, 769, 816, 853, 885, 1007, 1_000_106, 1_000_356];

test.each(Array.from({ length: BATCHES }, (_, batch) => batch * SEEDS_A_BATCH))(
  "seeds from %i",
  async (first) => {
    for (let seed = first; seed < first + SEEDS_A_BATCH; seed++) {
      await expect(simulate(seed)).resolves.toHaveProperty("digest");
    }
  },
);

test.each([FIRST_BUSY_SEED, ...ONCE_FAILED])("seed %i", async (seed) => {
  expect((await simulate(seed)).deposits).toBeGreaterThan(0);
});

test("one seed gives one run, to the byte", async () => {
  const digests = new Set();
  for (let seed = 0; seed < 8; seed++) {
    const { digest } = await simulate(seed);
    expect((await simulate(seed)).digest).toBe(digest);
    digests.add(digest);
  }
  expect(digests.size).toBe(8);
});
