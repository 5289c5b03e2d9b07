import { once } from "node:events";
import { createServer } from "node:http";
import { expect } from "vitest";
import { startProvider } from "../../libs/dev/simulator/provider.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { attributeJob } from "../../libs/pipeline/attribute/attribute.ts";
import { commitJob } from "../../libs/pipeline/commit/commit.ts";
import { checkHistory } from "../../libs/pipeline/verify/check-history.ts";
import { Doubts } from "../../libs/pipeline/verify/doubts.ts";
import { recheck } from "../../libs/pipeline/verify/recheck.ts";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { findStream } from "../../libs/store/streams/streams.ts";
import { onTestFinished } from "../support/concurrently.ts";
import { startReceiver } from "../support/receiver.ts";
import { creditsIn, recorded, truthOf } from "../support/truth.ts";
import { eventually, startWorld } from "../support/world.ts";

/** A world with a wallet, two customers and a receiver. `prepare` runs before any service does. */
export async function startBooks({
  services = undefined,
  prepare = (_world) => {},
  env = {},
  ...options
} = {}) {
  const world = await startWorld({ ...options, services: [], env: { POLL_INTERVAL_MS: "150", ...env } });
  await prepare(world);
  await world.start(["api"]);
  const { chain, api } = world;
  const wallet = await world.addWallet();
  const customers = {
    alice: await world.addCustomer(wallet, "alice"),
    bob: await world.addCustomer(wallet, "bob"),
  };
  const receiver = await startReceiver(world);
  const workers = (services ?? SERVICE_NAMES).filter((name) => name !== "api");
  await world.start(workers);

  const books = {
    world,
    chain,
    wallet,
    receiver,
    /** A transaction that pays a customer. Tests tell deposits apart by their stroops. */
    paying: (stroops, customer = "alice", fields = {}) => ({
      operations: [
        world.payment(wallet, { amount: BigInt(stroops), muxedId: BigInt(customers[customer].muxed_id) }),
      ],
      ...fields,
    }),
    pay: (stroops, customer = "alice") => chain.close([books.paying(stroops, customer)]).transactions[0],
    closeEmpty(count) {
      for (let closed = 0; closed < count; closed++) chain.close();
    },
    deposit: async (stroops) =>
      (await world.deposits(wallet)).find(({ amount_stroops }) => amount_stroops === String(stroops)),
    /** Each deposit's status, by its stroops. */
    statuses: async () =>
      Object.fromEntries((await world.deposits(wallet)).map((each) => [each.amount_stroops, each.status])),
    /** The stroops of the deposits for which an event was written, once for each event. */
    written: async (type) =>
      (await api.all("/v1/events"))
        .filter((event) => event.type === type)
        .map(({ data }) => Number(data.amount_stroops))
        .sort((a, b) => a - b),
    audited: (action) => world.sql("select * from audit_log where action = $1 order by id", [action]),
    findings: async (kind) =>
      (await api.get("/health/indexer")).body.findings.filter((each) => each.kind === kind),
    state: async () => (await api.must("GET", `/v1/wallets/${wallet}`)).state,
    async matchesChain() {
      const standing = async () =>
        (await recorded(world, wallet)).filter(({ status }) => status !== "reversed");
      await eventually(standing).toEqual(await truthOf(world, wallet));
    },
    async trueBalances() {
      const sums = {};
      for (const { customer_ref, amount_stroops } of creditsIn(await truthOf(world, wallet)))
        sums[customer_ref] = String(BigInt(sums[customer_ref] ?? 0) + BigInt(amount_stroops));
      return sums;
    },
    restart: async (changes = {}) => {
      await world.stop("poller");
      await world.start(workers, changes);
    },
    /** Runs a command that prints JSON, and checks its exit code. */
    async json(code, ...args) {
      const result = await world.cli(...args, "--json");
      expect(result.code, result.stderr || result.stdout).toBe(code);
      return JSON.parse(result.stdout);
    },
  };
  return books;
}

/** Stands before a Horizon, and answers 404 for the paths that `hides` picks. */
export async function startScreen({ url }) {
  const screen = { url: "", hides: (_path) => false };
  const server = createServer(async (request, response) => {
    const answer = await fetch(url + (screen.hides(request.url) ? "/nothing" : request.url)).catch(
      () => undefined,
    );
    const body = await answer?.text().catch(() => undefined);
    if (body === undefined) response.destroy();
    else response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  screen.url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => server.close().closeAllConnections());
  return screen;
}

/** Does the verifier's work without its waits, for more rounds than a reversal takes. */
export async function verify({ context }) {
  const doubts = new Doubts(context);
  for (let round = 0; round < 5; round++) {
    const verified = await checkHistory(context);
    if (verified && (await doubts.areDue())) await doubts.decide(verified);
  }
}

/** One check of a changed history, once the running poller has seen it: a check yields to a dispute opened meanwhile. */
export async function checkAfterPoller(books) {
  await eventually(() => books.findings("providers_disagree")).toHaveLength(1);
  await checkHistory(books.world.context);
}

/** Records these ledgers as if the provider had changed between giving a hash and giving the page. */
export async function recordUnchecked({ world: { context }, wallet }, fromLedger, toLedger) {
  const stream = await findStream(context.db, wallet);
  const span = { after: ledgerEnd(fromLedger - 1), through: ledgerEnd(toLedger) };
  for await (const { jobs } of recheck(context, stream, span, { mode: "report" }))
    for (const job of jobs) await commitJob(context, await attributeJob(context, job));
}

/** Puts another chain behind a provider's address. */
export async function serveInstead(provider, chain) {
  await provider.close();
  const next = await startProvider(chain, { port: Number(new URL(provider.url).port) });
  onTestFinished(() => next.close());
  return next;
}
