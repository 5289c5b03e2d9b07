import { existsSync, readFileSync } from "node:fs";
import { beforeEach, expect, test } from "vitest";
import { KNOWN_NETWORKS } from "../../libs/domain/stellar/networks.ts";
import { Horizon } from "../../libs/pipeline/fetch/horizon/horizon.ts";
import { packagePath } from "../../libs/platform/config/package-path.ts";
import { arrivalsFrom, recordedClient } from "../support/recorded-client.ts";

const FOLDER = packagePath("../shared/recordings/horizon");
const USDC = "USDC:GA5ZSEJYB37JRC5AVCIA5MOP4RHTM335X2KGX3IHOJAPP5RE34K4KZVN";

beforeEach(({ skip }) => skip(!existsSync(FOLDER), `No Horizon recordings at ${FOLDER}`));

const load = (name) => JSON.parse(readFileSync(`${FOLDER}/${name}.json`, "utf8"));
const recordsIn = (name) => load(name)._embedded?.records ?? [load(name)];
const joined = (record, transaction = "tx_memo_text") => ({ transaction: load(transaction), ...record });

function horizonWith(records, effects = []) {
  const get = async (path) => {
    if (path === "/") return load("root");
    if (path.endsWith("/effects")) return load(effects.shift());
    return { _embedded: { records } };
  };
  return new Horizon(recordedClient({ get }), KNOWN_NETWORKS.pubnet.passphrase);
}

const arrivals = async (records, wallet, effects) =>
  (await arrivalsFrom(horizonWith(records, effects), new Set([wallet]), 0n)).map(({ arrival }) => arrival);

test("the root document gives the range of ledgers held", async () => {
  expect(await horizonWith([]).head()).toMatchObject({ oldest: 2, latest: 52426477, behindBy: 1 });
});

test("a payment is read whole, for its receiver alone", async () => {
  const record = joined(load("op_payment"));
  expect(await arrivals([structuredClone(record)], record.from)).toEqual([]);
  expect(await arrivals([record], record.to)).toEqual([
    {
      txHash: "d5b3b11e39b9450a79645de31a2503c45b9cfe1567b81f52b4a212afd834492e",
      outerTxHash: null,
      operationId: 225257527003537409n,
      rank: 0,
      ledgerClosedAt: "2024-07-06T10:13:42Z",
      asset: USDC,
      amountStroops: 390_000_000n,
      sender: record.from,
      muxedId: null,
      memoType: "text",
      memo: Buffer.from("0,075% Daily for Holders"),
    },
  ]);
});

test.each([
  ["op_create_account", "native", 40_000_000n, null],
  ["op_path_strict_receive", "BRL", 1_000_000n, null],
  ["op_path_strict_receive_muxed", "TEST", 10_000_000n, 66234n],
  ["page_path_strict_send", "USDC", 15_000_000n, null],
  ["page_operations_joined", "USD", 100_000_000_000n, null],
  ["op_invoke_sac_transfer", "Hello", 5_000_000_000n, 123456789n],
])("%s gives what was received", async (name, code, amountStroops, muxedId) => {
  const record = joined(recordsIn(name)[0]);
  const wallet = record.to ?? record.account ?? record.asset_balance_changes[0].to;
  expect(await arrivals([record], wallet)).toMatchObject([
    { asset: expect.stringMatching(`^${code}(:G|$)`), amountStroops, muxedId },
  ]);
});

test("a contract can be the sender", async () => {
  // The recording's hash lost a digit upstream.
  const record = joined({ ...load("op_invoke_destination_muxed_id"), transaction_hash: "a".repeat(64) });
  const [{ from, to }] = record.asset_balance_changes;
  expect(await arrivals([record], to)).toMatchObject([
    { asset: USDC, amountStroops: 100_000n, muxedId: 123n, sender: from },
  ]);
});

test("a failed operation brings nothing, although it shows an amount", async () => {
  const record = joined(load("op_path_strict_receive_failed"), "tx_failed");
  expect(await arrivals([record], record.to)).toEqual([]);
});

test("a merge takes its amount from its effects, and does not take none for zero", async () => {
  const into = recordsIn("page_effects_account_merge")[1].account;
  const record = joined({ ...load("op_account_merge_muxed"), into });
  expect(await arrivals([record], into, ["page_empty", "page_effects_account_merge"])).toMatchObject([
    { asset: "native", amountStroops: 99_999_999_900n, sender: record.account, muxedId: 66234n },
  ]);
});

test("a fee bump is known by its inner hash", async () => {
  const { hash } = load("tx_fee_bump");
  const record = joined({ ...load("op_payment"), transaction_hash: hash }, "tx_fee_bump");
  expect(await arrivals([record], record.to)).toMatchObject([
    { txHash: "e96bb6dfa0085e03c19c8dfb6dff81bb3d00e25e80a3d2f2c1c795f88b2f6b7c", outerTxHash: hash },
  ]);
});

test.each([
  ["tx_memo_hash", "hash", "35281f58ff910cb15aad5636db2753e0"],
  ["tx_memo_text_numeric", "text", "298424"],
])("%s keeps its memo", async (name, memoType, bytes) => {
  const record = joined(load("op_payment"), name);
  expect(await arrivals([record], record.to)).toMatchObject([{ memoType, memo: Buffer.from(bytes) }]);
});

test("an account's page gives its incoming payments alone", async () => {
  const records = recordsIn("page_account_payments_25").map((record) => joined(record));
  const found = await arrivals(records.toReversed(), records[0].to);
  expect(found).toHaveLength(13);
  expect(found.reduce((sum, { amountStroops }) => sum + amountStroops, 0n)).toBe(1_919_392_215_453_322n);
});

test("an amount beyond 2^53 stroops is exact", async () => {
  const records = recordsIn("page_payments_genesis").map((record) => joined(record));
  expect(await arrivals(records, records[1].to)).toMatchObject([
    { amountStroops: 200_000_000n },
    { amountStroops: 999_999_999_599_999_700n },
  ]);
});
