import { expect, test } from "vitest";
import { Chain } from "../../libs/dev/simulator/chain.ts";
import type { WireRecord } from "../../libs/dev/simulator/provider.ts";
import { ledgerOf, toid } from "../../libs/domain/stellar/toid.ts";
import { busyChain, fieldsOf, getJson, recording, serve } from "./support.ts";

const recordsAt = async (url: string): Promise<WireRecord[]> => (await getJson(url))._embedded.records;
const statusAt = async (url: string): Promise<number> => (await fetch(url)).status;

async function readAll(url: string): Promise<WireRecord[]> {
  const { _embedded, _links } = await getJson(url);
  return _embedded.records.length === 0 ? [] : [..._embedded.records, ...(await readAll(_links.next.href))];
}

test("records have the fields of real ones", async (context) => {
  const chain = new Chain({ seed: 1 });
  const [from, to] = [chain.random.account(), chain.random.account()];
  const paid = { from, to, asset: `USDC:${chain.random.account()}`, amount: 15n };
  chain.close([
    {
      operations: [
        { type: "path_payment_strict_receive", ...paid, muxedId: 5n },
        { type: "path_payment_strict_send", ...paid },
        { type: "create_account", from, to, amount: 1n },
        { type: "account_merge", from, to, amount: 15n, muxedId: 5n },
      ],
      memo: { type: "text", value: Buffer.from("a\0\xff", "latin1") },
    },
    {
      operations: [{ type: "invoke", from, transfers: [{ type: "transfer", ...paid, muxedId: 1n }] }],
      feeBump: true,
    },
  ]);
  const { url } = await serve(chain);
  const [receive, send, create, merge, invoke] = await recordsAt(`${url}/payments?join=transactions`);
  const effects = await recordsAt(merge?._links.effects.href);
  const real = (name: string): WireRecord => recording(context, `horizon/${name}`);
  const pairs = [
    [receive, real("op_path_strict_receive_muxed")],
    [send, real("op_path_strict_send")],
    [create, real("op_create_account")],
    [merge, real("op_account_merge_muxed")],
    [invoke, real("op_invoke_sac_transfer")],
    [invoke?.asset_balance_changes[0], real("op_invoke_sac_transfer").asset_balance_changes[0]],
    [invoke?.transaction, real("tx_fee_bump")],
    [send?.transaction, real("tx_memo_text")],
    [effects[0], real("page_effects_account_merge")._embedded.records[0]],
    [await getJson(`${url}/ledgers/1001`), real("ledger")],
    [await getJson(url), real("root")],
    [await getJson(`${url}/ledgers/1`), real("error_410")],
  ];
  const muxedSenders = ["source_account", "from", "account"].flatMap((name) => [
    `${name}_muxed`,
    `${name}_muxed_id`,
  ]);
  const optional = [...muxedSenders, "result_meta_xdr", "valid_after", "valid_before"];
  for (const [ours, theirs] of pairs)
    expect(fieldsOf(ours, "transaction")).toEqual(fieldsOf(theirs, ...optional));
  expect(send?.transaction).toMatchObject({ memo: "a\ufffd", memo_bytes: "YQD/" });
  expect(effects[1]).toMatchObject({ type: "account_credited", account: to, amount: "0.0000015" });
});

test("following the links lists every arrival once, in either order", async () => {
  const { chain, wallet } = busyChain();
  const provider = await serve(chain);
  provider.cacheRecords = true;
  const feed = `${provider.url}/accounts/${wallet}/payments?limit=70&join=transactions`;
  const records = await readAll(feed);
  const ids = new Set(records.map(({ id }) => BigInt(id)));
  expect(ids.size).toBe(records.length);
  expect(chain.arrivals(wallet).filter(({ operationId }) => !ids.has(operationId))).toEqual([]);
  expect(records.every((record) => record.transaction_successful)).toBe(true);
  expect((await readAll(`${feed}&order=desc`)).reverse()).toEqual(records);
  expect((await readAll(`${feed}&include_failed=true`)).length).toBeGreaterThan(records.length);
  expect(await readAll(feed)).toEqual(records);
  expect(await readAll(`${provider.url}/ledgers`)).toHaveLength(21);
  chain.reset();
  expect(await statusAt(feed)).toBe(404);
});

test("bad requests name their field", async () => {
  const { url } = await serve(new Chain({ seed: 1 }));
  const paths = {
    limit: "payments?limit=201",
    cursor: "payments?cursor=x",
    account_id: "accounts/M/payments",
  };
  for (const [field, path] of Object.entries(paths)) {
    expect(await getJson(`${url}/${path}`)).toMatchObject({ status: 400, extras: { invalid_field: field } });
  }
});

test("a pruned, lagging provider skips ahead silently and stops short", async () => {
  const provider = await serve(busyChain().chain);
  const { url } = provider;
  Object.assign(provider.faults, { elderLedger: 1010, lagLedgers: 5 });
  const ledgers = (await readAll(`${url}/payments?cursor=1&limit=200`)).map(({ id }) => ledgerOf(BigInt(id)));
  expect([ledgers[0], ledgers.at(-1)]).toEqual([1010, 1015]);
  expect(await statusAt(`${url}/payments?cursor=1&order=desc`)).toBe(410);
  expect(await statusAt(`${url}/ledgers/1009`)).toBe(410);
  expect(await statusAt(`${url}/ledgers/1016`)).toBe(404);
  expect(await recordsAt(`${url}/operations/${toid(1001, 1, 1)}/effects`)).toEqual([]);
  provider.heal();
  expect(await getJson(url)).toMatchObject({ history_elder_ledger: 1000, history_latest_ledger: 1020 });
});

test("faults repeat, omit, limit, break and stall", async () => {
  const provider = await serve(busyChain().chain);
  const cursor = toid(1010, 0, 0);
  const feed = `${provider.url}/payments?cursor=${cursor}`;
  const firstId = async (): Promise<bigint> => BigInt((await recordsAt(feed))[0]?.id);
  const first = await firstId();
  provider.faults = { omit: new Set([first]) };
  expect(await firstId()).toBeGreaterThan(first);
  provider.faults = { repeatRate: 1 };
  expect(await firstId()).toBeLessThan(cursor);

  provider.faults = { rateLimit: { perHour: 60, burst: 0 } };
  expect((await fetch(feed)).headers.get("x-ratelimit-remaining")).toBe("0");
  const refused = await fetch(feed);
  expect([refused.status, Number(refused.headers.get("retry-after")) > 50]).toEqual([429, true]);

  provider.faults = { errorRate: 1 };
  for (let attempt = 0; attempt < 30; attempt++) await expect(recordsAt(feed)).rejects.toThrow();
  provider.faults = { stallRate: 1 };
  await expect(fetch(feed, { signal: AbortSignal.timeout(50) })).rejects.toThrow("timeout");
});
