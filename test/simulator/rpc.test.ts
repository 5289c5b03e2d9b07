import { Asset, scValToNative, xdr } from "@stellar/stellar-sdk/base";
import { expect, test } from "vitest";
import { Chain } from "../../libs/dev/simulator/chain.ts";
import type { Provider, WireRecord } from "../../libs/dev/simulator/provider.ts";
import { toid } from "../../libs/domain/stellar/toid.ts";
import { busyChain, fieldsOf, recording, serve } from "./support.ts";

async function call({ rpcUrl }: Provider, method: string, params?: object): Promise<WireRecord> {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const response = await fetch(rpcUrl, { method: "POST", body });
  expect(response.status).toBe(200);
  const { result, error } = (await response.json()) as WireRecord;
  return result ?? { error };
}

async function readEvents(provider: Provider, filters: object[], limit = 10_000): Promise<WireRecord[]> {
  let page = await call(provider, "getEvents", { startLedger: 1000, filters, pagination: { limit } });
  const events = [...page.events];
  while (page.events.length === limit) {
    page = await call(provider, "getEvents", { filters, pagination: { cursor: page.cursor, limit } });
    events.push(...page.events);
  }
  return events;
}

const native = (encoded: string): WireRecord => scValToNative(xdr.ScVal.fromXdr(encoded, "base64"));
const symbol = (name: string): string => xdr.ScVal.scvSymbol(name).toXdr("base64");

test("results have the fields of real ones", async (context) => {
  const provider = await serve(busyChain().chain);
  const real = (name: string): WireRecord => recording(context, `rpc/${name}`);
  const events = await call(provider, "getEvents", { startLedger: 1001 });
  const ledgers = await call(provider, "getLedgers", { startLedger: 1001 });
  const pairs = [
    [await call(provider, "getHealth"), real("getHealth").result],
    [await call(provider, "getNetwork"), real("getNetwork").result],
    [await call(provider, "getLatestLedger"), real("getLatestLedger").result],
    [ledgers, real("getLedgers").result],
    [ledgers.ledgers[0], real("getLedgers").result.ledgers[0]],
    [events, real("getEvents_fee_events")],
    [events.events[0], real("getEvents_fee_events").events[0]],
  ];
  for (const [ours, theirs] of pairs) expect(fieldsOf(ours)).toEqual(fieldsOf(theirs, "friendbotUrl"));
});

test("every arrival is an event of its asset's own contract, however pages fall", async () => {
  const { chain, wallet } = busyChain();
  const provider = await serve(chain);
  const events = await readEvents(provider, []);
  expect(await readEvents(provider, [], 37)).toEqual(events);
  expect(events.map(({ id }) => id)).toEqual([...new Set(events.map(({ id }) => id))].sort());
  const decoded = events.map(({ id, contractId, topic, value }) => {
    const [to, asset] = topic.map(native).slice(-2);
    const data = native(value);
    return {
      operationId: BigInt(id.slice(0, 19)) + 1n,
      contractId,
      to,
      asset,
      amount: data.amount ?? data,
      id: data.to_muxed_id,
    };
  });
  for (const { operationId, asset, amount, muxedId, memo } of chain.arrivals(wallet)) {
    const [code = "", issuer] = asset.split(":");
    const contractId = (issuer ? new Asset(code, issuer) : Asset.native()).contractId(chain.passphrase);
    const id = muxedId ?? (memo?.type === "id" ? memo.value : memo && expect.anything());
    const candidates = decoded.filter((event) => event.operationId === operationId);
    expect(candidates).toContainEqual({ operationId, contractId, to: wallet, asset, amount, id });
  }
});

test("filters select by contract and topic", async () => {
  const provider = await serve(busyChain().chain);
  const events = await readEvents(provider, []);
  const contractIds = [...new Set(events.map(({ contractId }) => contractId))].slice(0, 2);
  const fees = events.filter(({ topic }) => topic[0] === symbol("fee"));
  expect(await readEvents(provider, [{ contractIds }], 50)).toEqual(
    events.filter(({ contractId }) => contractIds.includes(contractId)),
  );
  expect(await readEvents(provider, [{ topics: [[symbol("fee"), "*"]] }])).toEqual(fees);
  expect(await readEvents(provider, [{ topics: [[symbol("fee")]] }])).toEqual([]);
  expect(await readEvents(provider, [{ topics: [[symbol("fee"), "**"]] }])).toEqual(fees);
  provider.faults.noClassicEvents = true;
  expect(await readEvents(provider, [{ topics: [[symbol("fee"), "**"]] }])).toEqual([]);
});

test("a scan stops after 10,000 ledgers, and errors come under HTTP 200", async () => {
  const chain = new Chain({ seed: 1 });
  while (chain.latestLedger < 11_500) chain.close();
  const provider = await serve(chain);
  const { cursor } = await call(provider, "getEvents", { startLedger: 1000 });
  expect(cursor).toBe(`${String(toid(11_000, 0, 0) - 1n).padStart(19, "0")}-4294967295`);
  provider.faults.elderLedger = 11_200;
  const refusals: [object, number, string][] = [
    [{}, -32602, "startLedger must be positive"],
    [{ startLedger: 11_200, pagination: { cursor } }, -32602, "ledger ranges and cursor cannot both be set"],
    [{ startLedger: 11_200, pagination: { limit: 10_001 } }, -32602, "limit must not exceed 10000"],
    [{ pagination: { cursor } }, -32600, "startLedger must be within the ledger range: 11200 - 11500"],
    [{ startLedger: 11_501 }, -32600, "startLedger must be within the ledger range: 11200 - 11500"],
  ];
  for (const [params, code, message] of refusals) {
    expect(await call(provider, "getEvents", params)).toEqual({ error: { code, message } });
  }
});

test("transactions and ledgers decode, and a fee bump is found by either hash", async () => {
  const { chain } = busyChain();
  const provider = await serve(chain);
  const transactions = chain.ledgers.flatMap((ledger) => ledger.transactions);
  const bumped = transactions.find(({ hash, outerHash, failed }) => hash !== outerHash && !failed);
  const found = await call(provider, "getTransaction", { hash: bumped?.hash });
  expect(found).toMatchObject({ status: "SUCCESS", feeBump: true, txHash: bumped?.hash });
  expect(await call(provider, "getTransaction", { hash: bumped?.outerHash })).toEqual({
    ...found,
    txHash: bumped?.outerHash,
  });
  expect((await call(provider, "getTransaction", { hash: "0".repeat(64) })).status).toBe("NOT_FOUND");
  expect(xdr.TransactionMeta.validateXdr(found.resultMetaXdr, "base64")).toBe(true);
  expect(xdr.TransactionEvent.validateXdr(found.events.transactionEventsXdr[0], "base64")).toBe(true);
  expect(xdr.ContractEvent.validateXdr(found.events.contractEventsXdr[0][0], "base64")).toBe(true);

  const [ledger] = (await call(provider, "getLedgers", { pagination: { cursor: "1004" } })).ledgers;
  const { header } = xdr.LedgerHeaderHistoryEntry.fromXdr(ledger.headerXdr, "base64");
  expect([header.ledgerSeq, header.previousLedgerHash.toXdr("hex")]).toEqual([1005, chain.ledger(1004).hash]);
  expect(xdr.LedgerCloseMeta.validateXdr(ledger.metadataXdr, "base64")).toBe(true);
});
