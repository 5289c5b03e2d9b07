import { nativeToScVal, xdr } from "@stellar/stellar-sdk/base";
import { expect } from "vitest";
import { assetContract } from "../../libs/dev/simulator/xdr/values.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";
import { addWallets, expectTruth, rpcAlone, startFront, WORKERS } from "./support.ts";

const invoke = (from, transfers, fields = {}) => ({
  operations: [{ type: "invoke", from, transfers, ...fields }],
});

const reconcile = async (world, wallet, provider, ...flags) =>
  JSON.parse(
    (await world.cli("reconcile", "--wallet", wallet, "--provider", provider, "--json", ...flags)).stdout,
  );

concurrently("assets coded xlm, in any case, are deposits from RPC as from Horizon", async () => {
  const world = await startWorld({ services: ["api"] });
  const [issuer, from] = [world.chain.random.account(), world.chain.random.account()];
  const assets = ["xlm", "Xlm", "XLM", "native"].map((code) => `${code}:${issuer}`);
  const wallet = await world.addWallet({ assets: assets.slice(0, 1) });
  for (const asset of assets) {
    world.pay(wallet, { asset });
    world.pay(wallet, { asset, type: "path_payment_strict_send", maker: from });
    world.chain.close([invoke(from, [{ type: "transfer", from, to: wallet, asset, amount: 5n }])]);
  }
  await world.start(WORKERS, rpcAlone(world));
  await expectTruth(world, wallet);
  expect(await world.deposits()).toHaveLength(12);
  expect(await reconcile(world, wallet, world.provider.url)).toMatchObject({ agrees: true });
});

const GARBLINGS = {
  sender: (event) => event.topic.with(1, "AAAAEgAAAAA="),
  receiver: (event) => event.topic.with(2, "AAAAEgAAAAA="),
  asset: (event) => event.topic.with(3, "not XDR"),
  topics: () => null,
};

for (const [part, garble] of Object.entries(GARBLINGS)) {
  concurrently(`a transfer with undecodable ${part} is a dead letter, and shifts no id`, async () => {
    const world = await startWorld({ services: ["api"] });
    const wallet = await world.addWallet();
    const from = world.chain.random.account();
    const transfer = (amount) => ({ type: "transfer", from, to: wallet, asset: "native", amount });
    world.chain.close([invoke(from, [transfer(1n), transfer(2n), transfer(3n)])]);
    const { hash } = world.pay(wallet);
    const front = await startFront(
      () => world.provider.url,
      (body) => {
        const event = body.result?.events?.find?.(({ id, topic }) => topic.length === 4 && id.endsWith("01"));
        if (event) event.topic = garble(event);
      },
    );
    await world.start(WORKERS, rpcAlone({ provider: { rpcUrl: `${front}/rpc` } }));
    await world.caughtUp(wallet);
    expect(await world.deposits()).toMatchObject([{ tx_hash: hash }]);
    expect(await world.api.all("/v1/dead-letters")).toMatchObject([
      { stream: wallet, cause: expect.stringContaining("cannot be decoded") },
    ]);
    await reconcile(world, wallet, world.provider.rpcUrl, "--repair");
    await expectTruth(world, wallet);
    expect(await reconcile(world, wallet, world.provider.url)).toMatchObject({ agrees: true });
  });
}

concurrently("a stranger's contract makes no dead letters, whatever its topics", async () => {
  const world = await startWorld({ services: ["api"] });
  const [wallet] = await addWallets(world, 3);
  const text = (value, type = "string") => nativeToScVal(value, { type });
  let nested = text("deep");
  for (let depth = 0; depth < 110; depth++) nested = xdr.ScVal.scvVec([nested]);
  const sound = [
    text("transfer", "symbol"),
    text(wallet, "address"),
    text(wallet, "address"),
    text("native"),
  ];
  const odd = [nested, text(`xlm:${wallet}`), text(`A:G${"A".repeat(55)}`), text(""), text(7, "u32")];
  const events = [1, 2, 3]
    .flatMap((index) => odd.map((topic) => sound.with(index, topic)))
    .concat(odd.map((topic) => [text("burn", "symbol"), nested, topic]))
    .map((topics) => ({ contract: world.chain.random.contract(), topics, value: nested }));
  world.chain.close([invoke(world.chain.random.account(), [], { events })]);
  world.pay(wallet);
  await world.start(WORKERS, rpcAlone(world));
  await world.caughtUp(wallet);
  await expectTruth(world, wallet);
});

for (const [walletCount, isAccepted] of [
  [1, true],
  [1, false],
  [3, false],
]) {
  concurrently(
    `${walletCount} watched: a contract call that pays an issuer its ${isAccepted ? "accepted" : "own"} asset is quarantined`,
    async () => {
      const world = await startWorld({ services: ["api"] });
      const [account, from] = [world.chain.random.account(), world.chain.random.account()];
      const asset = `OWN:${account}`;
      const wallet = await world.addWallet({ account, assets: isAccepted ? [asset] : ["native"] });
      await addWallets(world, walletCount - 1);
      await world.addCustomer(wallet, "alice", { muxed_id: "7" });
      const transfer = { type: "transfer", from, to: wallet, asset, muxedId: 7n };
      const contract = assetContract(world.chain.passphrase, asset);
      const burn = { type: "burn", from, asset, amount: 9n };
      world.chain.close([
        invoke(from, [{ ...transfer, amount: 1n }], { call: { contract, name: "transfer" } }),
        invoke(from, [burn], { call: { contract, name: "burn" } }),
        invoke(from, [{ ...burn, amount: 2n }], {
          call: { contract: world.chain.random.contract(), name: "burn" },
        }),
        invoke(from, [
          { ...transfer, amount: 3n },
          { ...transfer, amount: 4n },
          { ...transfer, amount: 5n, from: wallet },
        ]),
      ]);
      world.pay(wallet);
      await world.start(WORKERS, rpcAlone(world));
      await world.caughtUp(wallet);
      const burns = (await world.deposits(wallet)).filter((deposit) => deposit.from === from);
      expect(burns.map(({ amount_stroops }) => amount_stroops).sort()).toEqual(["1", "2", "3", "4"]);
      const quarantine_reason = isAccepted ? "no_memo" : "asset_not_accepted";
      for (const row of burns) expect(row).toMatchObject({ asset, customer_ref: null, quarantine_reason });
      for (const provider of [world.provider.url, world.provider.rpcUrl])
        expect(await reconcile(world, wallet, provider)).toMatchObject({ agrees: true, differences: [] });
      if (!isAccepted) return;

      await world.sql("update streams set rechecked_at = now() - interval '1 hour'");
      await world.start(["verifier"]);
      await eventually(() => world.sql("select from streams where rechecked[1] > 0")).toHaveLength(1);
      expect((await world.api.get("/health/indexer")).body.findings).not.toContainEqual(
        expect.objectContaining({ kind: "not_on_chain" }),
      );
    },
  );
}

concurrently("in a contract call, Horizon shows an issuer's transfers as mints and burns", async () => {
  const world = await startWorld({ services: [] });
  const [issuer, holder] = [world.chain.random.account(), world.chain.random.account()];
  const transfer = (from, to) => ({ type: "transfer", from, to, asset: `OWN:${issuer}`, amount: 1n });
  world.chain.close([
    invoke(holder, [transfer(issuer, holder), transfer(holder, issuer), transfer(issuer, issuer)]),
  ]);
  const [record] = (await (await fetch(`${world.provider.url}/payments`)).json())._embedded.records;
  expect(record.asset_balance_changes.map(({ type, from, to }) => [type, from, to])).toEqual([
    ["mint", undefined, holder],
    ["burn", holder, undefined],
    ["transfer", issuer, issuer],
  ]);
});
