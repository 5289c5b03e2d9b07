import { nativeToScVal } from "@stellar/stellar-sdk/base";
import { expect } from "vitest";
import { assetContract } from "../../libs/dev/simulator/xdr/values.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import { expectTruth, providerFindings, rpcAlone, WORKERS } from "./support.ts";

/** A wallet with customer 7, which accepts lumens and an asset of its own. */
async function startUnread(options) {
  const world = await startWorld({ services: ["api"], ...options });
  const account = world.chain.random.account();
  const wallet = await world.addWallet({ account, assets: ["native", `OWN:${account}`] });
  await world.addCustomer(wallet, "alice", { muxed_id: "7" });
  return { world, wallet, stranger: world.chain.random.account() };
}

const memo = { type: "id", value: 7n };
const funds = { asset: "native", amount: 50_000_000n };

async function expectOnlyTheRealPayment(world, wallet) {
  const { hash } = world.pay(wallet, { memo });
  await world.start(WORKERS, rpcAlone(world));
  await world.caughtUp(wallet);
  expect(await world.deposits()).toMatchObject([{ tx_hash: hash, customer_ref: "alice" }]);
  expect(await world.api.all("/v1/dead-letters")).toEqual([]);
}

concurrently("a transfer that another contract emits in an asset's name credits no one", async () => {
  const { world, wallet, stranger } = await startUnread();
  const forged = (name, ...parties) => ({
    contract: world.chain.random.contract(),
    topics: [
      nativeToScVal(name, { type: "symbol" }),
      ...parties.map((party) => nativeToScVal(party, { type: "address" })),
      nativeToScVal("native", { type: "string" }),
    ],
    value: nativeToScVal(funds.amount, { type: "i128" }),
  });
  const events = [forged("transfer", stranger, wallet), forged("mint", wallet)];
  world.chain.close([{ operations: [{ type: "invoke", from: stranger, events }] }]);
  await expectOnlyTheRealPayment(world, wallet);
});

concurrently("fills, claims, pool withdrawals and the wallet's own swaps credit no one", async () => {
  const { world, wallet, stranger } = await startUnread();
  const path = { type: "path_payment_strict_send", ...funds };
  const lookalikes = [
    { type: "claim_balance", to: wallet, ...funds },
    { type: "pool_withdraw", to: wallet, ...funds },
    { type: "offer_fill", taker: stranger, maker: wallet, ...funds },
    { type: "offer_fill", taker: wallet, maker: stranger, ...funds },
    { ...path, from: stranger, to: world.chain.random.account(), maker: wallet },
    { ...path, from: wallet, to: stranger, maker: world.chain.random.account() },
  ];
  world.chain.close([
    ...lookalikes.map((operation) => ({ operations: [operation], memo })),
    { operations: [{ ...path, from: wallet, to: wallet, maker: stranger }] },
  ]);
  await expectOnlyTheRealPayment(world, wallet);
});

concurrently(
  "a fill is not taken for the delivery of an own asset that the wallet does not accept",
  async () => {
    const { world, wallet, stranger } = await startUnread();
    await world.api.must("PATCH", `/v1/wallets/${wallet}`, { assets: ["native"] });
    const redemption = { ...funds, asset: `OWN:${wallet}`, from: stranger, to: wallet, maker: wallet };
    world.chain.close([
      { operations: [{ ...redemption, type: "path_payment_strict_send" }], memo },
      { operations: [{ ...redemption, type: "path_payment_strict_receive" }], memo },
    ]);
    await world.start(WORKERS, rpcAlone(world));
    await expectTruth(world, wallet);
    expect(await world.deposits()).toMatchObject(
      Array(2).fill({ asset: redemption.asset, quarantine_reason: "asset_not_accepted" }),
    );
  },
);

concurrently("an issuer that accepts its own asset is paid in it, though RPC shows a burn", async () => {
  const { world, wallet, stranger } = await startUnread();
  const asset = `OWN:${wallet}`;
  const redemption = { ...funds, asset, from: stranger, to: wallet };
  world.chain.close([
    { operations: [{ ...redemption, type: "payment" }], memo },
    { operations: [{ ...redemption, type: "path_payment_strict_send", maker: wallet }], memo },
    {
      operations: [
        {
          type: "invoke",
          from: stranger,
          transfers: [{ ...redemption, type: "burn", to: undefined }],
          call: { contract: assetContract(world.chain.passphrase, asset), name: "burn" },
        },
      ],
    },
  ]);
  await world.start(WORKERS, rpcAlone(world));
  await expectTruth(world, wallet);
  expect(await world.deposits(wallet)).toMatchObject([
    { asset, from: stranger },
    { asset, from: stranger },
  ]);
});

concurrently("a provider without classic events is refused by name, and nothing is skipped", async () => {
  const { world, wallet } = await startUnread();
  world.provider.faults.noClassicEvents = true;
  const { ledger } = world.pay(wallet);
  await world.start(WORKERS, rpcAlone(world));
  await eventually(() => providerFindings(world)).toEqual([
    expect.stringContaining(`RPC ${new URL(world.provider.url).host} shows no classic events`),
  ]);
  expect(await world.cursorLedger(wallet)).toBeLessThan(ledger);

  world.provider.heal();
  world.pay(wallet);
  await expectTruth(world, wallet);
  await eventually(() => providerFindings(world)).toEqual([]);
});

concurrently(
  "on an idle network, classic events are found however many empty ledgers follow them",
  async () => {
    const { world, wallet } = await startUnread();
    await world.start(WORKERS, rpcAlone(world));
    await eventually(() => providerFindings(world)).toHaveLength(1);
    world.pay(wallet);
    for (let ledger = 0; ledger < 150; ledger++) world.chain.close();
    await expectTruth(world, wallet);
  },
);
