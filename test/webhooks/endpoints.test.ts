import { expect, test } from "vitest";
import { isSignedBy, startReceiver } from "../support/receiver.ts";
import { eventually, startWorld } from "../support/world.ts";
import { acceptedIds, attemptsAt, owedTo, publish, startOutbox } from "./support.ts";

test("each endpoint has its own secret, shown once, encrypted at rest and rotated with an overlap", async () => {
  const world = await startOutbox();
  const [receiver, other] = [await startReceiver(world), await startReceiver(world)];
  const signersOf = async (id, secrets) => {
    await publish(world, id);
    await eventually(() => receiver.requests.at(-1)?.event.id).toBe(id);
    return secrets.map((secret) => isSignedBy(secret, receiver.requests.at(-1)));
  };
  receiver.answer = () => 204;
  expect(await signersOf("evt_1", [receiver.secret, other.secret])).toEqual([true, false]);
  expect(receiver.requests[0].headers["webhook-id"]).toBe("evt_1");
  expect(Object.keys(receiver.requests[0].event)).toEqual(["id", "type", "timestamp", "data"]);

  const base64 = receiver.secret.slice("whsec_".length);
  const everything = JSON.stringify([
    await world.api.all("/v1/webhooks"),
    await world.api.must("GET", `/v1/webhooks/${receiver.id}`),
    await world.api.all("/v1/audit"),
    await world.sql("select to_json(endpoints), encode(secret, 'escape') from endpoints"),
    world.logs,
  ]);
  expect(everything).not.toContain(base64);
  expect(everything).not.toContain(Buffer.from(base64, "base64").toString("hex"));

  const rotate = async (body) =>
    (await world.api.must("POST", `/v1/webhooks/${receiver.id}/rotate-secret`, body)).secret;
  const second = await rotate({});
  expect(await signersOf("evt_2", [receiver.secret, second])).toEqual([true, true]);
  const third = await rotate({ overlap_seconds: 0 });
  expect(await signersOf("evt_3", [receiver.secret, second, third])).toEqual([false, false, true]);
});

test("after SECRET_KEY is lost, rotating a secret brings its endpoint back at once", async () => {
  const world = await startOutbox();
  const receiver = await startReceiver(world);
  await world.stop();
  await world.start(["api", "webhook-dispatch"], {
    SECRET_KEY: "another key, of thirty-two characters or more",
  });
  receiver.secret = (await world.api.must("POST", `/v1/webhooks/${receiver.id}/rotate-secret`, {})).secret;
  await publish(world, "evt_1");
  await eventually(() => acceptedIds(receiver)).toEqual(["evt_1"]);
});

test("an event of no stream reaches endpoints that filter by wallet or creator", async () => {
  const world = await startOutbox();
  const filters = [
    { wallet: await world.addWallet() },
    { creator: world.chain.random.account() },
    { events: ["trade.sold"] },
  ];
  const receivers = await Promise.all(filters.map((filter) => startReceiver(world, filter)));
  await publish(world, "evt_1");
  await eventually(() => world.sql("select from deliveries")).toEqual([]);
  expect(receivers.map((receiver) => acceptedIds(receiver))).toEqual([["evt_1"], ["evt_1"], []]);
});

test("endpoints filter by event type and wallet", async () => {
  const world = await startWorld();
  const [first, second] = [await world.addWallet(), await world.addWallet()];
  for (const wallet of [first, second]) await world.addCustomer(wallet, "ann", { muxed_id: "7" });
  const filters = [
    {},
    { events: ["deposit.credited"] },
    { wallet: first },
    { wallet: second, events: ["deposit.quarantined"] },
  ];
  const receivers = await Promise.all(filters.map((filter) => startReceiver(world, filter)));
  for (const wallet of [first, second]) for (const muxedId of [7n, 8n]) world.pay(wallet, { muxedId });
  await world.caughtUp(first, second);
  await eventually(() => world.sql("select from deliveries")).toEqual([]);

  const label = ({ type, data }) => `${data.wallet === first ? 1 : 2} ${type.slice("deposit.".length)}`;
  expect(receivers.map((receiver) => receiver.events().map(label).sort())).toEqual([
    ["1 credited", "1 quarantined", "2 credited", "2 quarantined"],
    ["1 credited", "2 credited"],
    ["1 credited", "1 quarantined"],
    ["2 quarantined"],
  ]);
});

test("an endpoint is listed, tested, changed, enabled and deleted, and each act is audited", async () => {
  const world = await startOutbox({ WEBHOOK_RETRY_SCHEDULE: "1h" });
  const [old, moved] = [await startReceiver(world), await startReceiver()];
  moved.secret = old.secret;
  const path = `/v1/webhooks/${old.id}`;
  expect(await world.api.all("/v1/webhooks")).toMatchObject([{ id: old.id, url: old.url }]);
  expect(await world.api.must("POST", `${path}/test`)).toMatchObject({ succeeded: true, event_id: null });
  expect(old.events()).toMatchObject([{ type: "endpoint.test" }]);

  old.answer = () => 500;
  await publish(world, "evt_1");
  await eventually(() => attemptsAt(world, old)).toHaveLength(2);
  await world.api.must("PATCH", path, { url: `${moved.url}?key=hidden` });
  await world.api.must("POST", `${path}/enable`);
  await eventually(() => acceptedIds(moved)).toEqual(["evt_1"]);
  expect(moved.requests[0].path).toBe("/hook?key=hidden");
  await world.api.must("POST", `${path}/rotate-secret`, {});

  moved.answer = () => 500;
  await publish(world, "evt_2");
  expect((await world.api.delete(path)).status).toBe(204);
  await publish(world, "evt_3");
  expect(await owedTo(world, old)).toBe(0);
  expect((await world.api.get(path)).status).toBe(404);
  expect(await world.api.all("/v1/webhooks")).toEqual([]);

  const trail = (await world.api.all(`/v1/audit?subject=${old.id}`)).reverse();
  expect(trail.map(({ action }) => action)).toEqual(
    ["add", "test", "change", "enable", "rotate_secret", "delete"].map((act) => `webhook.${act}`),
  );
  expect(JSON.stringify(trail)).not.toContain("hidden");
});

test("old attempts are pruned, and deposits, events and audit rows stay", async () => {
  const world = await startWorld();
  const wallet = await world.addWallet();
  const receiver = await startReceiver(world);
  world.pay(wallet);
  world.pay(wallet);
  await eventually(() => attemptsAt(world, receiver)).toHaveLength(2);
  await world.sql(`
    update delivery_attempts set started_at = now() - interval '1 day' * case id when 1 then 31 else 29 end;
    update audit_log set at = at - interval '10 years'`);
  await world.start(["webhook-dispatch"]);

  await eventually(() => world.sql("select id from delivery_attempts")).toEqual([{ id: "2" }]);
  expect(await world.deposits()).toHaveLength(2);
  expect(await world.api.all("/v1/events")).toHaveLength(2);
  expect(await world.api.all("/v1/audit")).toHaveLength(2);
});
