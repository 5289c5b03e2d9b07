import { expect, test } from "vitest";
import { inTransaction } from "../../libs/store/db/database.ts";
import { emit } from "../../libs/store/outbox/outbox.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { eventsNamed, numbered, publish, startOutbox } from "./support.ts";

const pageAfter = (world, cursor) => world.api.must("GET", `/v1/events${cursor ? `?cursor=${cursor}` : ""}`);
const idsOf = (events) => events.map(({ id }) => id);

test("the event feed has the webhook bodies, oldest first, in pages of any size", async () => {
  const world = await startOutbox();
  expect(await pageAfter(world)).toEqual({ data: [], next_cursor: null });
  const receiver = await startReceiver(world);
  const ids = numbered(9);
  for (const batch of [ids.slice(0, 1), ids.slice(1, 6), ids.slice(6, 7), ids.slice(7)])
    await publish(world, ...batch);

  for (const limit of [1, 2, 200])
    expect(idsOf(await world.api.all(`/v1/events?limit=${limit}`))).toEqual(ids);
  await eventually(() => receiver.events()).toHaveLength(9);
  const { data, next_cursor } = await pageAfter(world);
  expect(data).toEqual(expect.arrayContaining(receiver.events()));
  expect(await pageAfter(world, next_cursor)).toEqual({ data: [], next_cursor });
  expect((await world.api.get("/v1/events?cursor=nonsense")).status).toBe(400);
});

test("a cursor does not skip an event that began earlier and committed later", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  const first = await inTransaction(world.context.db, async (tx) => {
    await emit(tx, eventsNamed(["evt_slow"]));
    await publish(world, "evt_quick");
    return pageAfter(world);
  });
  expect(idsOf(first.data)).toEqual(["evt_quick"]);
  expect(idsOf((await pageAfter(world, first.next_cursor)).data)).toEqual(["evt_slow"]);
});

test("a doctored cursor is refused", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  await publish(world, "evt_1");
  const parts = Buffer.from((await pageAfter(world)).next_cursor, "base64url")
    .toString()
    .split(" ");
  for (const index of parts.keys()) {
    for (const value of [2n ** 63n - 1n, 2n ** 63n, 0, -1, "\0", ""]) {
      const cursor = Buffer.from(parts.with(index, String(value)).join(" ")).toString("base64url");
      expect([400, 410]).toContain((await world.api.get(`/v1/events?cursor=${cursor}`)).status);
    }
  }
});
