import { expect, test } from "vitest";
import { startWorld } from "../support/world.ts";

const MAX_U64 = 2n ** 64n - 1n;
const id = (value) => ({ type: "id", value });
const text = (value) => ({ type: "text", value: Buffer.from(value, "latin1") });
const credited = (customer_ref) => ({ customer_ref, attributed: true, quarantine_reason: null });
const held = (quarantine_reason, fields = { attributed: false }) => ({ quarantine_reason, ...fields });

/** Sends each case's payment. A case that expects null must leave no deposit. */
async function check(casesFor, walletFields = {}) {
  const world = await startWorld();
  const wallet = await world.addWallet({ min_amounts: { native: "0.01" }, ...walletFields });
  await world.addCustomer(wallet, "zero", { muxed_id: "0" });
  await world.addCustomer(wallet, "max", { muxed_id: String(MAX_U64) });
  await world.addCustomer(wallet, "seven", { muxed_id: "7", memo_text: "rent" });
  // The option refuses a text that is another's id.
  if (!walletFields.numeric_text_memos)
    await world.addCustomer(wallet, "eight", { muxed_id: "8", memo_text: "0" });
  await world.addCustomer(wallet, "lossy", { memo_text: "\ufffd" });
  const cases = Object.entries(casesFor(wallet, world.chain.random));
  const hashes = cases.map(([, [fields]]) => world.pay(wallet, fields).hash);
  await world.caughtUp(wallet);
  const byHash = new Map((await world.deposits(wallet)).map((deposit) => [deposit.tx_hash, deposit]));
  expect(Object.fromEntries(cases.map(([name], at) => [name, byHash.get(hashes[at]) ?? null]))).toMatchObject(
    Object.fromEntries(cases.map(([name, [, expected]]) => [name, expected])),
  );
  expect(await world.sql("select cause from dead_letters")).toEqual([]);
}

test("a muxed id comes first, then an id memo, then a registered text", () =>
  check(() => ({
    "muxed id 0": [{ muxedId: 0n, memo: id(7n) }, credited("zero")],
    "the largest muxed id": [{ muxedId: MAX_U64 }, { ...credited("max"), muxed_id: "18446744073709551615" }],
    "its neighbour": [{ muxedId: MAX_U64 - 1n }, held("unknown_customer")],
    "an unknown muxed id with a good memo": [{ muxedId: 9n, memo: id(7n) }, held("unknown_customer")],
    "id memo 0": [{ memo: id(0n) }, credited("zero")],
    "a registered text": [{ memo: text("rent") }, credited("seven")],
    "a registered text that is another's id": [{ memo: text("0") }, credited("eight")],
    "an id sent as text": [
      { memo: text("7") },
      held("unknown_customer", { attributed: false, suggested_customer_ref: "seven" }),
    ],
  })));

test("numeric_text_memos takes an id sent as text, but not one with leading zeros", () =>
  check(
    () => ({
      exact: [{ memo: text("7") }, credited("seven")],
      padded: [{ memo: text("007") }, held("unknown_customer")],
    }),
    { numeric_text_memos: true },
  ));

test("the first quarantine reason that applies is given, and some payments are no deposits", () =>
  check((wallet, random) => ({
    asset: [
      { asset: `native:${random.account()}`, amount: 1n, from: wallet, muxedId: 9n },
      held("asset_not_accepted"),
    ],
    dust: [{ amount: 99_999n, from: wallet, muxedId: 9n }, held("below_minimum")],
    "the minimum itself": [{ amount: 100_000n, muxedId: 7n }, credited("seven")],
    self: [{ from: wallet, memo: id(9n) }, held("self_payment")],
    "self, for a customer": [{ from: wallet, muxedId: 0n }, held("self_payment", { customer_ref: "zero" })],
    bare: [{}, held("no_memo")],
    hash: [{ memo: { type: "hash", value: random.bytes(32) } }, held("unknown_customer")],
    "self, with no id": [{ from: wallet, memo: text("rent") }, null],
    zero: [{ amount: 0n, muxedId: 7n }, null],
    failed: [{ failed: true, muxedId: 7n }, null],
    outgoing: [{ from: wallet, to: random.account(), muxedId: 7n }, null],
  })));

test("memos with NULs or bad UTF-8 are kept exactly, and match no one that their lossy form would", () =>
  check(() => ({
    nul: [{ memo: text("re\0nt") }, { ...held("unknown_customer"), memo: "re\0nt", memo_bytes: "cmUAbnQ=" }],
    "bad UTF-8": [{ memo: text("\xff") }, { ...held("unknown_customer"), memo_bytes: "/w==" }],
    "COPY's escapes": [{ memo: text("\\N\t\n\\.\r") }, { memo: "\\N\t\n\\.\r" }],
    "beside a muxed id": [
      { memo: text("\0"), muxedId: 7n },
      { ...credited("seven"), memo_bytes: "AA==" },
    ],
  })));

test("ranks in a contract call count per asset, with zero and self transfers but not others' transfers", async () => {
  const world = await startWorld();
  const wallet = await world.addWallet();
  const [from, token] = [world.chain.random.account(), `USDC:${world.chain.random.account()}`];
  const transfer = (amount, fields) => ({
    ...world.payment(wallet, { amount }),
    type: "transfer",
    ...fields,
  });
  const transfers = [
    transfer(1n),
    transfer(0n),
    transfer(9n, { from: wallet }),
    transfer(9n, { to: from }),
    transfer(9n, { type: "burn", from: wallet, to: undefined, asset: token }),
    transfer(2n ** 100n, { type: "mint", from: undefined, asset: token }),
    transfer(1n),
  ];
  world.chain.close([{ operations: [{ type: "invoke", from, transfers }] }]);
  await world.caughtUp(wallet);
  expect(await world.sql("select asset, rank, amount_stroops from deposits order by asset, rank")).toEqual([
    { asset: token, rank: 0, amount_stroops: String(2n ** 100n) },
    { asset: "native", rank: 0, amount_stroops: "1" },
    { asset: "native", rank: 3, amount_stroops: "1" },
  ]);
});
