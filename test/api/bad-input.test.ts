import { Keypair, StrKey } from "@stellar/stellar-sdk/base";
import { expect, test } from "vitest";
import { startWorld } from "../support/world.ts";

const rowCounts = (world) =>
  Promise.all(
    ["streams", "wallets", "addresses", "endpoints", "audit_log"].map((table) =>
      world.sql(`select count(*) from ${table}`),
    ),
  );

test("bad input gets a problem naming the field and the error, and stores nothing", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  const { muxed_address } = await world.addCustomer(wallet, "ada", { muxed_id: "1", memo_text: "rent" });
  const account = world.chain.random.account();
  const addresses = `/v1/wallets/${wallet}/addresses`;
  const typo = account.slice(0, -1) + (account.endsWith("A") ? "B" : "A");
  const before = await rowCounts(world);

  for (const [path, body, field, error, status = 400] of [
    ["/v1/wallets", {}, "account", /required/],
    ["/v1/wallets", { account: typo }, "account", /checksum/],
    ["/v1/wallets", { account: muxed_address }, "account", /muxed/],
    ["/v1/wallets", { account, assets: ["USDC"] }, "assets.0", /CODE:ISSUER/],
    ["/v1/wallets", { account, min_amounts: { native: "0.00000001" } }, "min_amounts.native", /7 places/],
    ["/v1/wallets", { account, start_ledger: 99_000_000 }, "start_ledger", /past the newest/],
    ["/v1/wallets", { account, asset: "native" }, "asset", /not a known field/],
    [addresses, { customer_ref: "a\0" }, "customer_ref", /NUL/],
    [addresses, { customer_ref: "b", muxed_id: "18446744073709551616" }, "muxed_id", /0 to 1844/],
    [addresses, { customer_ref: "b", muxed_id: 2 ** 53 }, "muxed_id", /as a string/],
    [addresses, { customer_ref: "b", memo_text: "é".repeat(15) }, "memo_text", /28 bytes/],
    [addresses, { customer_ref: "b", metadata: { a: "x".repeat(4096) } }, "metadata", /4096 bytes/],
    [addresses, { customer_ref: "b", muxed_id: "1" }, "muxed_id", /another customer/, 409],
    [addresses, { customer_ref: "b", memo_text: "rent" }, "memo_text", /another customer/, 409],
    [addresses, { customer_ref: "ada", muxed_id: "2" }, "customer_ref", /already has/, 409],
    ["/v1/webhooks", { url: "ftp://127.0.0.1/" }, "url", /http/],
    ["/v1/deposits?limit=201", undefined, "limit", /200/],
    ["/v1/deposits?cursor=nonsense", undefined, "cursor", /gave out/],
  ]) {
    const answer = await (body ? world.api.post(path, body) : world.api.get(path));
    expect.soft(answer, JSON.stringify(body ?? path)).toMatchObject({
      status,
      body: { status, errors: [{ field, message: expect.stringMatching(error) }] },
    });
  }
  expect(await rowCounts(world)).toEqual(before);
});

test("errors that come before any schema are problems too", async () => {
  const world = await startWorld({ services: ["api"] });
  const { api } = world;
  for (const [status, answer] of [
    [400, await api.post("/v1/wallets", "{")],
    [400, await api.get("/v1/deposits/%ff")],
    [404, await api.get("/v1/nothing")],
    [404, await api.get("/v1/deposits/nothing")],
    [409, await api.post("/v1/wallets", { account: await world.addWallet() })],
    [413, await api.post("/v1/wallets", { account: "x".repeat(64 * 1024) })],
  ]) {
    expect(answer).toMatchObject({
      status,
      body: { status, type: "about:blank", detail: expect.any(String) },
    });
    expect(answer.headers.get("content-type")).toContain("application/problem+json");
  }
});

test("a secret key is refused, and is neither echoed nor logged", async () => {
  const world = await startWorld({ services: ["api"], env: { LOG_LEVEL: "trace" } });
  const secret = Keypair.random().secret();
  const account = world.chain.random.account();
  const answers = [
    await world.api.post("/v1/wallets", { account: secret }),
    await world.api.post("/v1/wallets", { account, assets: [`USDC:${secret}`] }),
    await world.api.post("/v1/wallets", { account, min_amounts: { [`USDC:${secret}`]: "1" } }),
    await world.api.get(`/v1/wallets/${secret}`),
    await world.api.get(`/v1/deposits?from=${secret}`),
  ];
  for (const { body } of answers) expect(body.detail).toContain("is a secret key");
  answers.push(await world.api.post("/v1/wallets", { account, [secret]: 1, [`\n${secret}`]: 1 }));
  answers.push(await world.api.post("/v1/wallets", `{"account": ${secret}}`));
  expect(answers.map(({ status }) => status)).toEqual(answers.map(() => 400));
  expect(JSON.stringify([answers, world.logs])).not.toContain(secret.slice(0, 10));
});

test("an address gets a random id below 2^53, and asking again returns the same", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  const add = () => world.api.post(`/v1/wallets/${wallet}/addresses`, { customer_ref: "ada" });
  const [first, again] = [await add(), await add()];
  expect([first.status, again.status, again.body]).toEqual([201, 200, first.body]);
  const payload = Buffer.from(StrKey.decodeMed25519PublicKey(first.body.muxed_address));
  expect(StrKey.encodeEd25519PublicKey(payload.subarray(0, 32))).toBe(wallet);
  expect(String(payload.readBigUInt64BE(32))).toBe(first.body.muxed_id);
  expect(Number(first.body.muxed_id)).toSatisfy((id) => id > 1000 && id < 2 ** 53);
});
