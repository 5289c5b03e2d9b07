import { expect, test } from "vitest";
import { recorded, truthOf } from "../support/truth.ts";
import { eventually } from "../support/world.ts";
import { boardJobs, failNextJob, startShop } from "./support.ts";

const act = (world, path) => world.api.must("PUT", `/queues/api/queues/${path}`);

test("removing, emptying and retrying on Bull Board neither loses nor doubles a deposit", async () => {
  const { world, wallet, pay, delivered } = await startShop({ services: ["api"] });
  for (let count = 0; count < 5; count++) pay();
  await world.start(["poller"]);
  await eventually(() => boardJobs(world, "raw", "waiting")).toHaveLength(5);
  await world.stop("poller");
  const { queues } = await world.api.must("GET", "/queues/api/queues");
  expect(queues.map(({ name }) => name)).toEqual(["raw", "attributed", "deliveries"]);

  const failed = await failNextJob(world, "raw");
  const [removed] = await boardJobs(world, "raw", "waiting");
  expect(removed.name).toMatch(/^payment \d+ of G/);
  await act(world, `raw/${removed.id}/clean`);
  await world.start(["attributor"]);
  await eventually(() => boardJobs(world, "attributed", "waiting")).toHaveLength(3);
  await act(world, "attributed/empty");
  expect(await boardJobs(world, "attributed", "waiting")).toEqual([]);

  await world.start(["poller", "store-writer"]);
  await world.caughtUp(wallet);
  await eventually(() => boardJobs(world, "deliveries", "waiting")).toHaveLength(5);
  await act(world, "deliveries/empty");
  await act(world, `raw/${failed}/retry`);
  await act(world, "raw/retry/completed");
  await act(world, "attributed/retry/completed");
  await eventually(() => world.logs.filter(({ replayed }) => replayed).length).toBeGreaterThanOrEqual(5);
  await world.start(["webhook-dispatch"]);

  expect(await delivered()).toHaveLength(5);
  expect(await recorded(world, wallet)).toEqual(await truthOf(world, wallet));
  expect((await world.api.all("/v1/audit?subject=queues")).map(({ action }) => action).reverse()).toEqual(
    ["clean", "empty", "empty", "retry", "retry", "retry"].map((name) => `queue.${name}`),
  );
});

test("jobs cannot be written on Bull Board", async () => {
  const { world, pay, delivered } = await startShop();
  pay();
  await delivered();
  await eventually(() => boardJobs(world, "attributed", "completed")).toHaveLength(1);
  const [{ id, data }] = await boardJobs(world, "attributed", "completed");
  const answers = [
    await world.api.post("/queues/api/queues/attributed/add", { name: "mine", data, options: {} }),
    await world.api.patch(`/queues/api/queues/attributed/${id}/update-data`, { jobData: {} }),
    await world.api.patch("/queues/api/queues/attributed/job-schedulers/retry", { every: 1000 }),
  ];
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 403]);
  expect(await boardJobs(world, "attributed", "latest")).toMatchObject([{ id, data }]);
});
