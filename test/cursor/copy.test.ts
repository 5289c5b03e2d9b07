import { expect, test } from "vitest";
import { isUniqueViolation } from "../../libs/platform/log/postgres-errors.ts";
import { copyInto } from "../../libs/store/db/copy.ts";
import { inTransaction } from "../../libs/store/db/database.ts";
import { checkpoints } from "../../libs/store/schema/history.ts";
import { startWorld } from "../support/world.ts";

test("a COPY that is refused while its socket is full fails, and the pool goes on working", async () => {
  const world = await startWorld({ services: [] });
  const copy = (sequences) =>
    inTransaction(world.context.db, (tx) =>
      copyInto(tx, checkpoints, sequences, (sequence) => ({
        sequence,
        hash: "0".repeat(4000),
        closedAt: new Date(),
        provider: "simulated",
      })),
    );
  await expect(copy(Array(5000).fill(1))).rejects.toSatisfy(isUniqueViolation);
  await copy([1, 2]);
  expect(await world.sql("select sequence from checkpoints")).toHaveLength(2);
});
