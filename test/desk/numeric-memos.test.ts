import { expect, test } from "vitest";
import { startWorld } from "../support/world.ts";

async function startDesk(numeric_text_memos) {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet({ numeric_text_memos });
  const path = `/v1/wallets/${wallet}`;
  return {
    world,
    wallet,
    add: async (customer_ref, fields) =>
      (await world.api.post(`${path}/addresses`, { customer_ref, ...fields })).status,
    upload: (...rows) =>
      world.api.post(`${path}/addresses/import`, ["customer_ref,muxed_id,memo_text", ...rows].join("\n")),
    switchOn: () => world.api.patch(path, { numeric_text_memos: true }),
  };
}

test("with numeric_text_memos, a memo text cannot be another customer's id, in either order", async () => {
  const { add, upload } = await startDesk(true);
  expect(await add("ana", { muxed_id: "100009" })).toBe(201);
  expect(await add("bo", { memo_text: "100009" })).toBe(409);
  expect(await add("bo", { memo_text: "200" })).toBe(201);
  expect(await add("cy", { muxed_id: "200" })).toBe(409);
  expect(await add("cy", { muxed_id: "300", memo_text: "300" })).toBe(201);
  expect(await add("di", { memo_text: "0100009" })).toBe(201);

  for (const rows of [["ed,1,100009"], ["ed,200,"], ["ed,1,", "flo,2,1"]]) {
    const { status, body } = await upload(...rows);
    expect([status, body.detail]).toEqual([409, expect.stringMatching(/^line \d: .*numeric_text_memos/)]);
  }
  expect((await upload("ed,1,1")).status).toBe(200);
});

test("of two such customers added at once, one is refused", async () => {
  const { add } = await startDesk(true);
  for (let id = 1; id <= 20; id++) {
    const both = [add(`a${id}`, { muxed_id: String(id) }), add(`b${id}`, { memo_text: String(id) })];
    expect((await Promise.all(both)).sort()).toEqual([201, 409]);
  }
});

test("the option cannot be switched on over such a pair, and a stored pair credits neither", async () => {
  const { world, wallet, add, switchOn } = await startDesk(false);
  await add("ana", { muxed_id: "100009" });
  expect(await add("bo", { memo_text: "100009" })).toBe(201);
  const { status, body } = await switchOn();
  expect([status, body.detail]).toEqual([409, expect.stringMatching(/"bo".*"ana"/)]);

  await world.sql("update wallets set numeric_text_memos = true");
  await world.start(["poller", "attributor", "store-writer"]);
  world.pay(wallet, { memo: { type: "text", value: Buffer.from("100009") } });
  await world.caughtUp(wallet);
  expect(await world.deposits(wallet)).toMatchObject([{ quarantine_reason: "unknown_customer" }]);
});
