import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect } from "vitest";
import { onTestFinished } from "../support/concurrently.ts";
import { recorded, truthOf } from "../support/truth.ts";
import { eventually } from "../support/world.ts";

export const WORKERS = ["poller", "attributor", "store-writer"];

export const rpcAlone = ({ provider }) => ({
  STELLAR_HORIZON_URL: "",
  STELLAR_SOROBAN_RPC_URL: provider.rpcUrl,
});

/** The settings that read a world through one kind of provider. */
export const SOURCES = { Horizon: () => ({}), RPC: rpcAlone };

export const gapsOf = async ({ api }, wallet) => (await api.must("GET", `/v1/wallets/${wallet}`)).gaps;

export const providerFindings = async ({ api }) =>
  (await api.get("/health/indexer")).body.findings
    .filter(({ kind }) => kind === "provider")
    .map(({ subject, message }) => `${subject} ${message}`);

export const depositCount = async ({ sql }) => (await sql("select count(*)::int from deposits"))[0].count;

export async function addWallets(world, count, fields = {}) {
  const wallets = [];
  while (wallets.length < count) wallets.push(await world.addWallet(fields));
  return wallets;
}

export async function expectTruth(world, ...wallets) {
  for (const wallet of wallets) {
    const truth = await truthOf(world, wallet);
    // Counting first, since listing them over and over would take the workers' time.
    const counted = "select from deposits join streams on streams.id = stream_id where address = $1";
    await eventually(() => world.sql(counted, [wallet])).toHaveLength(truth.length);
    expect(await recorded(world, wallet)).toEqual(truth);
    await eventually(() => gapsOf(world, wallet)).toEqual([]);
  }
  expect(await world.api.all("/v1/dead-letters")).toEqual([]);
}

/** Lets the pollers make some requests, as a clock that runs at their own pace. */
export async function letPoll({ providers }, count = 3) {
  const total = () => providers.reduce((sum, { requests }) => sum + requests, 0);
  const wanted = total() + count;
  await eventually(total).toBeGreaterThanOrEqual(wanted);
}

/** Closes ledgers until the test ends. */
export function keepClosing(close, intervalMs) {
  const timer = setInterval(close, intervalMs);
  onTestFinished(() => clearInterval(timer));
}

/** One URL in front of several backends. `choose` gives a backend's URL, or a status to answer with. `edit` changes its JSON. */
export async function startFront(choose, edit = undefined) {
  async function forward(request, response) {
    const posted = request.method === "POST" ? await buffer(request) : undefined;
    const backend = await choose(request.url, String(posted ?? ""));
    if (typeof backend === "number") return response.writeHead(backend).end();
    const answer = await fetch(backend + request.url, { method: request.method, body: posted });
    if (!edit) return response.writeHead(answer.status).end(await answer.text());
    const body = await answer.json();
    edit(body);
    response.writeHead(answer.status).end(JSON.stringify(body));
  }
  const server = createServer((request, response) =>
    forward(request, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** Something for a front to wait at, until the test opens it. */
export function closedGate() {
  const gate = new EventEmitter();
  return { opened: once(gate, "open"), open: () => gate.emit("open") };
}
