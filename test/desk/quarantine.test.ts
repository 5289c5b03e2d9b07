import { expect, test } from "vitest";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { compactTallies, countByOutcome, countOverTime } from "../../libs/store/deposits/deposit-totals.ts";
import { concurrently } from "../support/concurrently.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { INGEST, startDesk, textMemo } from "./support.ts";

concurrently(
  "a held deposit is listed, dismissed, reopened and assigned, and its story says by whom",
  async () => {
    const { world, api, wallet, receive, clientFor } = await startDesk([...INGEST, "webhook-dispatch"]);
    const receiver = await startReceiver(world, { events: ["deposit.credited"] });
    await world.addCustomer(wallet, "alice", { muxed_id: "1001" });
    const { dust, held, bare } = await receive({
      dust: { amount: 1n },
      held: { memo: textMemo("1001") },
      bare: {},
    });
    const sam = await clientFor("sam", "support");
    const act = (name, body) => sam.post(`/v1/deposits/${held.id}/${name}`, body);
    expect(held.suggested_customer_ref).toBe("alice");
    expect(await sam.all("/v1/quarantine?limit=1")).toEqual([held, bare]);
    expect(await sam.all("/v1/quarantine?include_dust=true")).toEqual([dust, held, bare]);

    expect((await act("reopen", { note: "early" })).status).toBe(409);
    expect((await act("dismiss", { reason: "spam" })).body.dismissed).toBe(true);
    expect(await sam.all("/v1/quarantine")).toEqual([bare]);
    expect((await act("assign", { customer_ref: "alice" })).body.detail).toContain("Reopen it first");
    const reopened = await world.spawn(["deposits", "reopen", held.id, "--note", "not spam"], { USER: "kim" })
      .exited;
    expect(reopened.code).toBe(0);
    expect((await act("assign", { customer_ref: "alice", note: "ticket 7" })).status).toBe(200);
    expect((await act("dismiss", { reason: "refunded" })).status).toBe(409);

    await eventually(() => api.must("GET", `/v1/deposits/${held.id}/story`)).toMatchObject({
      deposit: { customer_ref: "alice", quarantine_reason: null },
      attributed_by: "manual",
      in_doubt: false,
      provider: expect.stringContaining(new URL(world.provider.url).host),
      raw: { transaction_hash: held.tx_hash },
      acts: [
        { actor: "token:sam", action: "deposit.assign", detail: { note: "ticket 7" } },
        { actor: "cli:kim", action: "deposit.reopen", detail: { note: "not spam" } },
        { actor: "token:sam", action: "deposit.dismiss", detail: { reason: "spam" } },
      ],
      events: [
        { type: "deposit.quarantined", attempts: [] },
        { type: "deposit.credited", owed: [], attempts: [{ endpoint_id: receiver.id }] },
      ],
    });
  },
);

concurrently("an asset that is not accepted is credited only by naming it, with a note, once", async () => {
  const { world, api, wallet, receive, credited } = await startDesk(INGEST);
  await world.addCustomer(wallet, "alice", { muxed_id: "1001" });
  const [asset, lookalike] = [1, 2].map(() => `USDC:${world.chain.random.account()}`);
  const { odd } = await receive({ odd: { asset, muxedId: 1001n } });
  const status = async (name, fields) =>
    (await api.post(`/v1/deposits/${odd.id}/${name}`, { customer_ref: "alice", ...fields })).status;
  const note = "agreed with finance";
  expect(await status("assign", {})).toBe(409);
  expect(await status("assign", { asset, note })).toBe(400);
  expect(await status("credit-unaccepted", { asset })).toBe(400);
  expect(await status("credit-unaccepted", { asset: lookalike, note })).toBe(409);
  expect(await credited()).toEqual([]);
  expect(await status("credit-unaccepted", { asset, note })).toBe(200);
  expect(await status("credit-unaccepted", { asset, note })).toBe(409);
  expect(await credited()).toEqual([odd.id]);
  expect(await api.all(`/v1/audit?subject=${odd.id}`)).toMatchObject([
    { actor: "API_TOKEN", action: "deposit.credit_unaccepted", detail: { asset, note } },
  ]);
});

concurrently("the tallies equal a plain count after an assignment, a dismissal and a reversal", async () => {
  const { world, api, wallet, receive } = await startDesk(SERVICE_NAMES);
  await world.addCustomer(wallet, "alice");
  const got = await receive({ assigned: {}, dismissed: {}, held: {}, dust: { amount: 1n }, dropped: {} });
  async function expectCounts(expected) {
    const byOutcome = (rows) =>
      Object.fromEntries(rows.filter((row) => row.count).map((row) => [row.outcome, row.count]));
    const counted = await world.sql(
      "select deposit_outcome(status, dismissed, quarantine_reason) as outcome, count(*)::integer from deposits group by 1",
    );
    expect(byOutcome(counted)).toEqual(expected);
    expect(byOutcome(await countByOutcome(world.context.db))).toEqual(expected);
    await compactTallies(world.context.db);
    expect(byOutcome(await countByOutcome(world.context.db))).toEqual(expected);
  }
  await expectCounts({ quarantined: 4, dust: 1 });
  await api.must("POST", `/v1/deposits/${got.assigned.id}/assign`, { customer_ref: "alice" });
  await api.must("POST", `/v1/deposits/${got.dismissed.id}/dismiss`, { reason: "spam" });
  await expectCounts({ credited: 1, dismissed: 1, quarantined: 2, dust: 1 });

  await world.stop();
  world.chain.rewind(got.dropped.ledger - 1);
  for (let closed = 0; closed < 3; closed++) world.chain.close();
  await world.start();
  await eventually(() => api.must("GET", `/v1/deposits/${got.dropped.id}`)).toMatchObject({
    status: "reversed",
  });
  await expectCounts({ credited: 1, dismissed: 1, quarantined: 1, dust: 1, reversed: 1 });
  expect(await api.all("/v1/quarantine")).toEqual([got.held]);
  expect((await api.must("GET", "/v1/deposits/totals")).totals).toMatchObject([
    { count: 4, amount: "3.0000001", by_outcome: { reversed: { count: 1, amount: "1.0000000" } } },
  ]);
});

test("old hours are added up in one, and the totals stay", async () => {
  const { world } = await startDesk();
  const { db } = world.context;
  await world.sql(`
    insert into deposit_tallies select date_trunc('hour', now()) - n * interval '10 days', 'credited', 1 from generate_series(0, 9) n;
    insert into deposit_tally_changes values (now() - interval '50 days', 'credited', -1), (now() - interval '50 days', 'reversed', 1)`);
  const totals = async () =>
    Object.fromEntries((await countByOutcome(db)).map(({ outcome, count }) => [outcome, count]));
  for (let round = 0; round < 2; round++) {
    await compactTallies(db);
    expect(await totals()).toEqual({ credited: 9, reversed: 1 });
  }
  expect(await world.sql("select from deposit_tallies")).toHaveLength(6);
  expect(await countOverTime(db, "day", 30)).toHaveLength(3);
});
