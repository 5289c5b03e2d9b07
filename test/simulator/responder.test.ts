import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Responder } from "../../libs/dev/simulator/responder.ts";
import { busyChain, serve } from "./support.ts";

const START = 1_800_000_000_000;

function setUp(faults) {
  const { chain } = busyChain();
  const time = { now: START };
  const responder = Object.assign(new Responder(chain, () => time.now), { faults });
  const get = (more = {}) =>
    responder.respond({ method: "GET", url: new URL("http://provider.test/"), ...more });
  const call = (method, params = {}) =>
    get({
      method: "POST",
      url: new URL("http://provider.test/rpc"),
      body: JSON.stringify({ id: 1, method, params }),
    });
  return { chain, time, get, call };
}

test("the limit header is the burst plus one, and the allowance returns at the hourly rate", () => {
  const { get, time } = setUp({ rateLimit: { perHour: 1800, burst: 100 } });
  expect(get().headers).toMatchObject({
    "x-ratelimit-limit": "101",
    "x-ratelimit-remaining": "100",
    "x-ratelimit-reset": "2",
  });
  for (let sent = 0; sent < 100; sent++) expect(get().status).toBe(200);
  expect(get()).toMatchObject({ status: 429, headers: { "retry-after": "2", "x-ratelimit-reset": "202" } });
  time.now += 2000;
  expect([get().status, get().status]).toEqual([200, 429]);
});

test("a reset can be a Unix time, and RPC can refuse without headers", () => {
  const unix = setUp({ rateLimit: { perHour: 1800, burst: 0, reset: "unix" } });
  expect(unix.call("getNetwork").headers["x-ratelimit-reset"]).toBe(String(START / 1000 + 2));
  const { call } = setUp({ rateLimit: { perHour: 1800, burst: 0, omitsHeaders: true } });
  expect(call("getNetwork").status).toBe(200);
  const refused = call("getNetwork");
  expect([refused.status, Object.keys(refused.headers)]).toEqual([429, ["content-type"]]);
});

test("RPC gives up on a long scan after ten seconds, unless the page fills first", () => {
  const { call } = setUp({ maxScanLedgers: 5 });
  const scan = (range, limit = 10_000) => call("getEvents", { ...range, pagination: { limit } });
  const refused = scan({ startLedger: 1001 });
  expect([refused.delayMs, JSON.parse(refused.body).error.code]).toEqual([10_000, -32001]);
  for (const served of [scan({ startLedger: 1001, endLedger: 1006 }), scan({ startLedger: 1001 }, 10)]) {
    expect(JSON.parse(served.body).result.events).not.toEqual([]);
  }
});

test("RPC does not find a transaction that it withholds", () => {
  const unservedTransactions = new Set();
  const { chain, call } = setUp({ unservedTransactions });
  const [withheld, other] = chain.ledger(1001).transactions.filter(({ failed }) => !failed);
  unservedTransactions.add(withheld.hash);
  const statusOf = ({ outerHash }) =>
    JSON.parse(call("getTransaction", { hash: outerHash }).body).result.status;
  expect([withheld, other].map(statusOf)).toEqual(["NOT_FOUND", "SUCCESS"]);
});

test("an answer is compressed only if both sides want it", () => {
  const plain = setUp({}).get({ acceptsGzip: true });
  expect(plain.headers["content-encoding"]).toBeUndefined();
  const { get } = setUp({ gzip: true });
  expect(JSON.parse(gunzipSync(get({ acceptsGzip: true }).body))).toEqual(JSON.parse(get().body));
});

test("a dripped answer arrives whole, in pieces", async () => {
  const provider = await serve(busyChain().chain);
  provider.faults = { dripMs: 600, gzip: true };
  const startedAt = performance.now();
  const response = await fetch(provider.url);
  expect(response.headers.get("content-encoding")).toBe("gzip");
  expect((await response.json()).history_latest_ledger).toBe(1020);
  expect(performance.now() - startedAt).toBeGreaterThan(550);
});
