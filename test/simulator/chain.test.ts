import { FeeBumpTransaction, TransactionBuilder, xdr } from "@stellar/stellar-sdk/base";
import { expect, test } from "vitest";
import { Chain, type Transaction, type Transfer } from "../../libs/dev/simulator/chain.ts";
import { envelopeXdr } from "../../libs/dev/simulator/xdr/envelope.ts";
import { resultXdr } from "../../libs/dev/simulator/xdr/outcome.ts";
import { busyChain } from "./support.ts";

const tipHash = (chain: Chain): string => chain.ledger(chain.latestLedger).hash;

test("a seed decides every hash", () => {
  expect(tipHash(busyChain(1).chain)).toBe(tipHash(busyChain(1).chain));
  expect(tipHash(busyChain(1).chain)).not.toBe(tipHash(busyChain(2).chain));
});

test("the SDK decodes every envelope and result, and derives the same hashes", () => {
  const { chain } = busyChain();
  const hex = (bytes: Uint8Array): string => Buffer.from(bytes).toString("hex");
  const transactions = chain.ledgers.flatMap((ledger) => ledger.transactions);
  expect(new Set(transactions.flatMap((each) => each.operations.map(({ type }) => type))).size).toBe(9);
  for (const transaction of transactions) {
    const outer = TransactionBuilder.fromXdr(envelopeXdr(transaction), chain.passphrase);
    const inner = outer instanceof FeeBumpTransaction ? outer.innerTransaction : outer;
    expect([hex(outer.hash()), hex(inner.hash())]).toEqual([transaction.outerHash, transaction.hash]);
    expect(xdr.TransactionResult.validateXdr(resultXdr(transaction), "base64")).toBe(true);
  }
});

test("a rewind keeps inner hashes and changes the rest", () => {
  const chain = new Chain({ seed: 1 });
  const [from, to] = [chain.random.account(), chain.random.account()];
  const bumped: Transaction = {
    operations: [{ type: "create_account", from, to, amount: 1n }],
    feeBump: true,
  };
  const before = chain.close([bumped, { ...bumped }]);
  expect(() => chain.close([bumped])).toThrow("only once");
  const after = chain.close(chain.rewind(1000)[0]);
  expect(after.transactions.map(({ hash }) => hash)).toEqual(before.transactions.map(({ hash }) => hash));
  expect(after.transactions[0]?.outerHash).not.toBe(before.transactions[0]?.outerHash);
  expect(after.hash).not.toBe(before.hash);

  const first = chain.ledger(1000).hash;
  chain.reset();
  expect(chain.latestLedger).toBe(1000);
  expect(tipHash(chain)).not.toBe(first);
});

test("zero and self transfers take a rank without being arrivals", () => {
  const chain = new Chain({ seed: 1 });
  const [from, to] = [chain.random.account(), chain.random.account()];
  const transfer: Transfer = { type: "transfer", from, to, asset: "native", amount: 5n };
  const mint: Transfer = { type: "mint", to, asset: `USDC:${from}`, amount: 6n };
  const transfers = [{ ...transfer, amount: 0n }, { ...transfer, from: to }, mint, transfer];
  chain.close([
    { operations: [{ type: "invoke", from, transfers }], failed: true },
    { operations: [{ type: "invoke", from, transfers }] },
    { operations: [{ type: "claim_balance", to, asset: "native", amount: 7n }] },
  ]);
  expect(chain.arrivals(to)).toMatchObject([
    { rank: 0, from: null, amount: 6n, operationId: (1001n << 32n) + (2n << 12n) + 1n },
    { rank: 2, from, amount: 5n },
  ]);
});
