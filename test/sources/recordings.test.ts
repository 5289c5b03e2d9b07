import { Asset, Networks, xdr } from "@stellar/stellar-sdk/base";
import { expect, test } from "vitest";
import { ledgerEnd, toid } from "../../libs/domain/stellar/toid.ts";
import { isIdle } from "../../libs/pipeline/fetch/rpc/classic-coverage.ts";
import { Rpc } from "../../libs/pipeline/fetch/rpc/rpc.ts";
import { transferIn } from "../../libs/pipeline/fetch/rpc/transfers.ts";
import { arrivalsFrom, recordedClient } from "../support/recorded-client.ts";
import { recorded } from "../trades/recorded.ts";

const base64 = (type, json) => type.fromJson(json).toXdr("base64");
const idAt = (position, index) => `${String(position).padStart(19, "0")}-${String(index).padStart(10, "0")}`;
const EVERYONE = { has: () => true, size: Number.POSITIVE_INFINITY };

/** The product's RPC source, over a provider that gives these bodies by method. */
const rpcOver = (bodies, passphrase) =>
  new Rpc(recordedClient({ post: async ({ method }) => bodies[method] }), passphrase);

/** What a recorded transaction paid to accounts, with its JSON turned into the XDR that RPC sends by default. */
async function arrivalsIn(context, name, passphrase, edit = (event) => event) {
  const file = recorded(context, `rpc/getTransaction_json_${name}`);
  const { ledger, applicationOrder, txHash, createdAt, envelopeJson, events } = file.result ?? file;
  const listed = events.contractEventsJson.flatMap((ofOperation, operation) =>
    ofOperation.map(({ contract_id, body: { v0 } }, index) =>
      edit({
        id: idAt(toid(ledger, applicationOrder, operation), index),
        contractId: contract_id,
        txHash,
        ledgerClosedAt: new Date(createdAt * 1000).toISOString(),
        topic: v0.topics.map((topic) => base64(xdr.ScVal, topic)),
        value: base64(xdr.ScVal, v0.data),
      }),
    ),
  );
  const fee = {
    id: idAt(toid(ledger, 0, 0), 0),
    contractId: Asset.native().contractId(passphrase),
    topic: [xdr.ScVal.scvSymbol("fee").toXdr("base64")],
  };
  const rpc = rpcOver(
    {
      getEvents: {
        result: {
          events: [fee, ...listed],
          cursor: idAt(ledgerEnd(ledger), 2 ** 32 - 1),
          latestLedger: ledger,
        },
      },
      getTransaction: {
        result: { status: "SUCCESS", envelopeXdr: base64(xdr.TransactionEnvelope, envelopeJson) },
      },
    },
    passphrase,
  );
  return (await arrivalsFrom(rpc, EVERYONE, ledgerEnd(ledger - 1)))
    .filter(({ wallet }) => wallet.startsWith("G"))
    .map(({ wallet, arrival }) => ({ wallet, ...arrival }));
}

test("of fifteen classic operations, an account's creation and its issuer's payment are deposits", async (context) => {
  const sender = "GDICIXIQE4GKQ2VX77AFESEVQPE7UQJDNUYPKVDE6LNLQWBLAOLROAQB";
  const both = {
    wallet: "GAZS54SYTI63HDRLI53CALG6VZLEZHBCMSJVMEOXJNTM46GM2E3MWJOH",
    sender,
    memoType: "none",
  };
  expect(await arrivalsIn(context, "classic_many_ops", Networks.TESTNET)).toMatchObject([
    { ...both, operationId: toid(640697, 2, 2), asset: "native", amountStroops: 100_000_000n },
    { ...both, operationId: toid(640697, 2, 5), asset: `RICH:${sender}`, amountStroops: 1_000_000_000n },
  ]);
});

test("three mints under a fee bump are ranked, and keep the outer hash beside the inner", async (context) => {
  const arrivals = await arrivalsIn(context, "kale", Networks.PUBLIC);
  const mint = {
    wallet: "GD3GENKSPTIIEOXESQQPF6OZSWE3DANMPBKWEK3PVG6GVILRQ5RCWLKD",
    asset: "KALE:GBDVX4VELCDSQ54KQJYTNHXAHFLBCA77ZY2USQBM4CSHTTV7DME7KALE",
    sender: null,
    outerTxHash: "d07e08d7db490ceede38e7038e2a8b018094b4d4e989e76a3b27dbce03c25889",
  };
  expect(arrivals).toMatchObject([
    { ...mint, rank: 0, amountStroops: 29_814_773n },
    { ...mint, rank: 1, amountStroops: 34_737_086n },
    { ...mint, rank: 2 },
  ]);
});

test("a swap through a contract pays its caller once, and only on its own network", async (context) => {
  expect(await arrivalsIn(context, "sac", Networks.PUBLIC)).toMatchObject([
    {
      wallet: "GBJXZPTSL4OMWZOELUALE74KQEVBE46M2VTS4JFNOY7YAREXNAVRG7YU",
      sender: "CDHN6XUCHU56WGQSCGYRLFBWYL67KFS54RBMMNTJE4VOWZTOGNRPFNJE",
      asset: "native",
      operationId: toid(60014504, 310, 1),
    },
  ]);
  expect(await arrivalsIn(context, "sac", Networks.TESTNET)).toEqual([]);
});

test("an offer and a custom token's transfer are no deposits", async (context) => {
  expect(await arrivalsIn(context, "classic", Networks.PUBLIC)).toEqual([]);
  expect(await arrivalsIn(context, "muxed_custom_token", Networks.TESTNET)).toEqual([]);
});

test.for([
  ["i128", null],
  ["muxed", 123_456_789n],
])("the documented %s transfer gives its amount and muxed id", async ([form, muxedId], context) => {
  const { topicJson, valueJson } = recorded(context, `rpc/event_json_transfer_${form}`);
  // The excerpt has no transaction, so it takes the place of a recorded contract call's event.
  const arrivals = await arrivalsIn(context, "muxed_custom_token", Networks.TESTNET, (event) => ({
    ...event,
    contractId: "CDLZFC3SYJYDZT7K67VZ75HPJVIEUVNIXF47ZG2FB2RMQQVU2HHGCYSC",
    topic: topicJson.map((topic) => base64(xdr.ScVal, topic)),
    value: base64(xdr.ScVal, valueJson),
  }));
  expect(arrivals).toMatchObject([
    { sender: topicJson[1].address, wallet: topicJson[2].address, amountStroops: 10_000_000n, muxedId },
  ]);
});

test("listed events are transfers only if they are the asset's own, and fees never are", (context) => {
  const transfersIn = (name) => {
    const file = recorded(context, `rpc/getEvents_${name}`);
    return (file.result ?? file).events.flatMap(
      (event) => transferIn(event, EVERYONE, Networks.TESTNET)?.asset ?? [],
    );
  };
  expect(transfersIn("sac_transfers")).toEqual(["native", "native"]);
  expect(transfersIn("fee_events")).toEqual([]);
  expect(transfersIn("custom_contract_2024")).toEqual([]);
});

test("heads, ledgers, unknown transactions and errors are understood", async (context) => {
  const body = (name) => recorded(context, `rpc/${name}`);
  const bodies = {
    getNetwork: body("getNetwork"),
    getHealth: body("getHealth"),
    getEvents: { result: body("getEvents_fee_events") },
    getLedgers: body("getLedgers"),
    getTransaction: body("getTransaction_not_found"),
  };
  const rpc = rpcOver(bodies, Networks.STANDALONE);
  expect(await rpc.head(true)).toMatchObject({ oldest: 1, latest: 50_000 });
  expect(rpc.objection("wallet")).toBeUndefined();
  expect((await rpc.ledger(11)).previousHash).toBe((await rpc.ledger(10)).hash);
  expect(await rpc.transaction("0".repeat(64))).toBeUndefined();
  for (const { headerXdr, metadataXdr } of [
    body("getLatestLedger").result,
    ...body("getLedgers").result.ledgers,
  ]) {
    const { txProcessing } = xdr.LedgerCloseMeta.fromXdr(metadataXdr, "base64").value;
    expect(isIdle(headerXdr)).toBe(txProcessing.length === 0);
  }
  await expect(rpcOver(bodies, Networks.PUBLIC).head(true)).rejects.toThrow("is on another network");
  await expect(
    arrivalsFrom(rpcOver({ getEvents: body("error") }, Networks.PUBLIC), EVERYONE, ledgerEnd(5)),
  ).rejects.toThrow("startLedger must be positive");
});
