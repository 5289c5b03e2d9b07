import { expect, test } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { boardJobs, failNextJob, startShop } from "./support.ts";

const said = (...lines) => ({ code: 0, stdout: `${lines.join("\n")}\n`, stderr: "" });
const redeliveries = async (world) =>
  (await world.api.all("/v1/audit")).filter(({ action }) => action === "redeliver").reverse();

test("a job id, a TOID or an event id sends the same events again, even once Redis has forgotten", async () => {
  const { world, wallet, receiver, delivered } = await startShop();
  const payments = Array.from({ length: 60 }, () => world.payment(wallet, { muxedId: 7n }));
  world.chain.close([{ operations: payments }]);
  const all = await delivered();
  // A run leaves Redis as it completes, so the log is where its id is found.
  const run = { id: world.logs.find(({ recorded }) => recorded === 60).job };
  const [wakeUp] = await boardJobs(world, "deliveries", "completed");
  const { id: eventId, data } = (await world.api.all("/v1/events"))[30];
  await world.redis.flushdb();

  for (const [id, events, expected] of [
    [run.id, "60 events", all],
    [wakeUp.id, "60 events", all],
    [data.operation_id, "1 event", [eventId]],
    [eventId, "1 event", [eventId]],
  ]) {
    expect(await world.cli("redeliver-job", id)).toEqual(said(`Sending ${events} again to ${receiver.id}.`));
    expect(await delivered()).toEqual(expected);
  }
  expect(await world.api.all("/v1/events")).toHaveLength(60);
  expect(await world.deposits()).toHaveLength(60);
  expect(await redeliveries(world)).toMatchObject(
    [run.id, wakeUp.id, data.operation_id, eventId].map((subject) => ({
      subject,
      actor: expect.stringMatching(/^cli/),
    })),
  );
});

test("a payment that two wallets saw is found by its TOID and by the job of either", async () => {
  const { world, wallet, receiver, delivered } = await startShop();
  const sender = await world.addWallet();
  world.pay(wallet, { from: sender, muxedId: 7n });
  await world.caughtUp(sender);
  const credit = await delivered();
  const [{ operation_id }] = await world.deposits();
  const jobs = await boardJobs(world, "raw", "completed");
  const jobOf = (account) => jobs.find(({ id }) => id.startsWith(account) && id.endsWith(operation_id)).id;
  await world.redis.flushdb();

  expect(await world.cli("redeliver-job", operation_id)).toEqual(
    said(`Sending 1 event again to ${receiver.id}.`),
  );
  expect(await delivered()).toEqual(credit);
  for (const id of [jobOf(wallet), jobOf(sender)]) {
    await world.api.must("POST", "/v1/redeliveries", { id });
    expect(await delivered()).toEqual(credit);
  }
  expect(await world.deposits()).toHaveLength(1);
});

test("an unknown id is an error, and leaves no trace", async () => {
  const { world, wallet, pay, delivered } = await startShop();
  pay();
  await delivered();
  const next = BigInt((await world.deposits())[0].operation_id) + 1n;
  expect(await world.cli("redeliver-job", String(next))).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(`No job, payment or event is known as ${next}.`),
  });
  const statusOf = async (body) => (await world.api.post("/v1/redeliveries", body)).status;
  for (const id of ["evt_nothing", "banana", "9".repeat(30), `${wallet}-0a1b2c3d-${next}`]) {
    expect([id, await statusOf({ id }), await statusOf({ id, dry_run: true })]).toEqual([id, 404, 404]);
  }
  expect(await statusOf({ endpoint: "wh_nothing" })).toBe(404);
  expect([await statusOf({}), await statusOf({ id: "1", failed: true })]).toEqual([400, 400]);
  expect(await redeliveries(world)).toEqual([]);
});

test("a dead letter is listed, stays while its cause does, and is then credited once", async () => {
  const { world, receiver, pay, delivered } = await startShop();
  world.provider.faults.mangle = (record) => ({ ...record, amount: "lots" });
  pay();
  pay();
  expect(await delivered()).toEqual([]);
  const [letter, other] = await world.api.all("/v1/dead-letters");
  const [listed, inVain] = await Promise.all([
    world.cli("dead-letters", "list"),
    world.cli("redeliver-job", letter.toid),
  ]);
  expect(listed.stdout).toMatch(
    new RegExp(`^ID +STREAM +TOID +KIND +CAUSE\n.* ${letter.toid} +unreadable +amount`),
  );
  expect(inVain).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is still a dead letter: amount"),
  });

  world.provider.faults.mangle = undefined;
  expect(await world.cli("redeliver-job", letter.toid)).toEqual(
    said("Read 1 dead-lettered or uncommitted range again.", "Recorded 1 missing row."),
  );
  const credit = await delivered();
  expect(credit).toEqual([expect.stringMatching(/_credited$/)]);
  expect(await world.api.must("POST", "/v1/redeliveries", { id: letter.toid })).toMatchObject({
    recorded: 0,
    endpoints: [{ id: receiver.id, deliveries: 1 }],
  });
  expect(await delivered()).toEqual(credit);

  await world.api.must("POST", `/v1/dead-letters/${other.id}/dismiss`, { note: "refunded" });
  expect(await world.api.all("/v1/dead-letters")).toEqual([]);
  expect(await world.api.all(`/v1/audit?subject=${other.toid}`)).toMatchObject([
    { detail: { note: "refunded" } },
  ]);
});

test("a failed job is run again, from Redis or, once it has left, from the provider", async () => {
  const { world, wallet, pay, delivered } = await startShop({ services: ["api", "webhook-dispatch"] });
  for (let count = 0; count < 4; count++) pay();
  await world.start(["poller"]);
  await eventually(() => boardJobs(world, "raw", "waiting")).toHaveLength(4);
  await world.stop("poller");
  const ids = [];
  while (ids.length < 4) ids.push(await failNextJob(world, "raw"));

  expect(await world.cli("redeliver-job", ids[0])).toEqual(
    said("Ran 1 failed job again.", "Recorded 1 missing row."),
  );
  await world.api.must("PUT", `/queues/api/queues/raw/${ids[1]}/clean`);
  expect(await world.cli("redeliver-job", ids[1])).toEqual(
    said("Read 1 dead-lettered or uncommitted range again.", "Recorded 1 missing row."),
  );

  // One that fails again is reported and kept, and does not stand in the way of the rest.
  const stuck = ids[3].split("-").at(-1);
  await world.sql(`alter table deposits add constraint in_the_way check (operation_id <> ${stuck})`);
  expect(await world.cli("redeliver-job", "--failed")).toEqual({
    code: 1,
    stdout: "Ran 2 failed jobs again.\nRecorded 1 missing row.\n",
    stderr: expect.stringMatching(`^${ids[3]} failed again: .*in_the_way`),
  });
  expect(await boardJobs(world, "raw", "failed")).toMatchObject([{ id: ids[3] }]);

  await world.sql("alter table deposits drop constraint in_the_way");
  await world.start(["poller", "attributor", "store-writer"]);
  await world.caughtUp(wallet);
  expect(await world.api.must("POST", "/v1/redeliveries", { id: stuck })).toMatchObject({ recorded: 0 });
  expect(await delivered()).toHaveLength(4);
});

test("the bulk forms take all that failed, one endpoint or a time range, and a dry run only counts", async () => {
  const { world, wallet, receiver, pay, delivered } = await startShop({
    env: { WEBHOOK_RETRY_SCHEDULE: "1h" },
  });
  pay();
  const [early] = await delivered();
  const between = new Date().toISOString();
  const flaky = await startReceiver(world);
  flaky.answer = () => 500;
  pay();
  await world.caughtUp(wallet);
  world.provider.faults.mangle = (record) => ({ ...record, amount: "lots" });
  pay();
  await world.caughtUp(wallet);
  await eventually(() => world.sql("select failures from deliveries")).toEqual([{ failures: 1 }]);
  world.provider.faults.mangle = undefined;
  flaky.answer = () => 200;
  receiver.requests.length = 0;

  expect(await world.cli("redeliver-job", "--failed", "--dry-run")).toEqual(
    said(
      "Would read 1 dead-lettered or uncommitted range again.",
      `Would send 1 event again to ${flaky.id}.`,
    ),
  );
  expect(await redeliveries(world)).toEqual([]);
  expect(await world.sql("select from deliveries where due_at > now() + interval '50 minutes'")).toHaveLength(
    1,
  );
  expect(await world.api.all("/v1/dead-letters")).toHaveLength(1);

  expect(JSON.parse((await world.cli("redeliver-job", "--failed", "--json")).stdout)).toMatchObject({
    ranges_read: 1,
    recorded: 1,
    endpoints: [{ id: flaky.id, deliveries: 1 }],
  });
  expect(await delivered()).toHaveLength(1);
  expect(flaky.events()).toHaveLength(2);

  expect(await world.cli("redeliver-job", "--endpoint", flaky.id)).toEqual(
    said(`Sending 2 events again to ${flaky.id}.`),
  );
  expect(await delivered()).toEqual([]);
  expect(flaky.events()).toHaveLength(4);

  // The second endpoint was never owed the early event, so it gets it only by being named.
  expect(await world.cli("redeliver-job", "--since", "2020-01-01", "--until", between)).toEqual(
    said(`Sending 1 event again to ${receiver.id}.`),
  );
  expect(await delivered()).toEqual([early]);
  await world.api.must("POST", "/v1/redeliveries", {
    endpoint: flaky.id,
    since: "2020-01-01",
    until: between,
  });
  await delivered();
  expect(flaky.events().slice(4)).toMatchObject([{ id: early }]);
});
