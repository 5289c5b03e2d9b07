import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { xdr } from "@stellar/stellar-sdk/base";
import { onTestFinished } from "vitest";
import { KeyMarket, tradeTruth } from "../../libs/dev/simulator/creator-keys.ts";
import { startWorld } from "../support/world.ts";

export const symbol = (name) => xdr.ScVal.scvSymbol(name);

/** Stands between Landfall and the simulated RPC. Replace `answer` to edit calls and their results. */
async function startRelay({ rpcUrl }) {
  const forward = async (call) =>
    (await fetch(rpcUrl, { method: "POST", body: JSON.stringify(call) })).json();
  const relay = { url: "", answer: (call, forward) => forward(call) };
  const server = createServer(async (request, response) => {
    try {
      const call = await json(request);
      const answer = await (call.method === "getEvents" ? relay.answer(call, forward) : forward(call));
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  relay.url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => server.close().closeAllConnections());
  return relay;
}

/** A world with a contract that is not watched until `watch` is called, and a market in it. */
export async function startMarket({ services = undefined, env = {} } = {}) {
  const world = await startWorld({ rpc: true, services: [], env });
  const relay = await startRelay(world.provider);
  world.env.STELLAR_SOROBAN_RPC_URL = relay.url;
  await world.start(services);
  const { chain, api } = world;
  const contract = chain.random.contract();
  const market = new KeyMarket(chain.random, { contract, creators: 3, traders: 5 });
  const base = `/v1/contracts/${contract}`;
  const call = (...events) => ({ operations: [{ type: "invoke", from: market.traders[0], events }] });
  return {
    world,
    chain,
    relay,
    contract,
    base,
    creators: market.creators,
    traders: market.traders,
    call,
    watch: (fields = {}) => world.addContract({ contract_id: contract, ...fields }),
    /** Closes a ledger with a transaction for each event. */
    emit: (...events) => chain.close(events.map((event) => call(event))),
    /** Closes a ledger of the market's own calls. */
    trade: (count) => chain.close(Array.from({ length: count }, () => market.next())),
    caughtUp: () => world.caughtUp(contract),
    get: (path = "") => api.must("GET", base + path),
    all: (path) => api.all(base + path),
    truth: () => tradeTruth(chain, contract),
  };
}

/** The three read models as the API shows them, in the form that `tradeTruth` gives. */
export async function modelsOf({ all }) {
  const activity = (await all("/activity")).reverse().map((row) => ({
    type: row.type,
    creator: row.creator,
    actor: row.actor,
    amount: BigInt(row.amount ?? 0),
    txHash: row.tx_hash,
    ledger: row.ledger,
  }));
  const [balances, prices] = [new Map(), new Map()];
  for (const { creator, current_price } of await all("/creators")) {
    const holders = await all(`/creators/${creator}/holders`);
    if (holders.length > 0)
      balances.set(creator, new Map(holders.map(({ address, balance }) => [address, BigInt(balance)])));
    if (current_price !== null) prices.set(creator, BigInt(current_price));
  }
  return { activity, balances, prices };
}

export async function cliJson(world, ...args) {
  const { code, stdout, stderr } = await world.cli(...args, "--json");
  if (code !== 0) throw new Error(`${args.join(" ")}: ${stderr || stdout}`);
  return JSON.parse(stdout);
}

export const announcements = (world) => world.sql("select id, body from events order by id");
