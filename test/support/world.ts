import { Chain } from "../../libs/dev/simulator/chain.ts";
import { startProvider } from "../../libs/dev/simulator/provider.ts";
import { cursorLedgerOf } from "../../libs/domain/ranges/progress.ts";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { bindNetwork } from "../../libs/store/history/installation.ts";
import { findStream } from "../../libs/store/streams/streams.ts";
import { apiClient } from "./api.ts";
import { spawnCli } from "./cli.ts";
import { onTestFinished } from "./concurrently.ts";
import { ownPostgres, ownRedis } from "./databases.ts";
import { eventually } from "./eventually.ts";
import { openContext, startInstance } from "./services.ts";

export { eventually };

/** For tests of a fault that the verifier would fix by itself. */
export const WITHOUT_VERIFIER = SERVICE_NAMES.filter((name) => name !== "verifier");

/** One test's own Landfall: databases, a simulated network and services. Call it inside the test. */
export async function startWorld({
  services = SERVICE_NAMES,
  env: overrides = {},
  resolver = undefined,
  providers: providerCount = 1,
  seed = 1,
  migrated = true,
  rpc = false,
} = {}) {
  const databaseUrl = await ownPostgres({ migrated });
  const { url: redisUrl, redis } = await ownRedis();
  const chain = new Chain({ seed });
  const providers = [];
  while (providers.length < providerCount) providers.push(await startProvider(chain));
  const env = {
    DATABASE_URL: databaseUrl,
    REDIS_URL: redisUrl,
    STELLAR_NETWORK: chain.passphrase,
    STELLAR_HORIZON_URL: providers.map(({ url }) => url).join(),
    ...(rpc && { STELLAR_SOROBAN_RPC_URL: providers.map(({ rpcUrl }) => rpcUrl).join() }),
    API_TOKEN: "token-of-the-tests",
    SECRET_KEY: "a key of the tests, thirty-two characters or more",
    PORT: "0",
    POLL_INTERVAL_MS: "25",
    WEBHOOK_ALLOW_CIDRS: "127.0.0.0/8",
    ...overrides,
  };
  const logs = [];
  const context = openContext({ env, logs, resolver });
  const instances = [];
  const running = (name) =>
    instances.filter(({ names, stopped }) => !stopped.aborted && (!name || names.includes(name)));
  const api = apiClient(() => world.url, env.API_TOKEN);

  const world = {
    chain,
    providers,
    provider: providers[0],
    env,
    /** Every line that the in-process services logged, parsed. */
    logs,
    api,
    redis,
    /** For calling the product's functions directly. It belongs to no service. */
    context,
    get url() {
      const [instance] = running("api");
      if (!instance) throw new Error("The api service is not running");
      return instance.url;
    },

    /** Starts services as one more instance, as if in one process. */
    async start(names = SERVICE_NAMES, changes = {}) {
      const instance = await startInstance(names, { env: { ...env, ...changes }, logs, resolver });
      instances.push(instance);
      return instance;
    },

    /** Stops every instance that runs the service, with all else that it runs, or every instance. */
    stop: (name) => Promise.all(running(name).map((instance) => instance.stop())),

    sql: async (text, values) => (await context.db.$client.query(text, values)).rows,
    spawn: (args, changes = {}) => spawnCli(args, { env: { ...env, ...changes } }),
    cli: (...args) => world.spawn(args).exited,

    /** Watches a new account from the chain's first ledger, and returns it. */
    async addWallet(fields = {}) {
      const body = { account: chain.random.account(), start_ledger: chain.firstLedger, ...fields };
      return (await api.must("POST", "/v1/wallets", body)).account;
    },

    /** Watches a new contract from the chain's first ledger, and returns it. It is read only with `rpc`. */
    async addContract(fields = {}) {
      const body = { contract_id: chain.random.contract(), start_ledger: chain.firstLedger, ...fields };
      return (await api.must("POST", "/v1/contracts", body)).contract_id;
    },

    addCustomer: (wallet, customer_ref, fields = {}) =>
      api.must("POST", `/v1/wallets/${wallet}/addresses`, { customer_ref, ...fields }),

    /** A payment operation, of one lumen from a stranger unless the fields say otherwise. */
    payment: (to, fields = {}) => ({
      type: "payment",
      from: chain.random.account(),
      to,
      asset: "native",
      amount: 10_000_000n,
      ...fields,
    }),

    /** Closes a ledger that holds one payment, and returns its transaction. */
    pay: (to, { memo, failed, feeBump, ...fields } = {}) =>
      chain.close([{ operations: [world.payment(to, fields)], memo, failed, feeBump }]).transactions[0],

    cursorLedger: async (address) => cursorLedgerOf(await findStream(context.db, address)),

    /** Waits for `cursor_ledger` to reach the tip. Under a lagging backend, wait for the rows instead. */
    async caughtUp(...addresses) {
      for (const address of addresses) {
        await eventually(() => world.cursorLedger(address)).toBeGreaterThanOrEqual(chain.latestLedger);
      }
    },

    /** Deposits as the API shows them, oldest first. */
    deposits: async (wallet) => (await api.all(`/v1/deposits${wallet ? `?wallet=${wallet}` : ""}`)).reverse(),
  };

  onTestFinished(async () => {
    await Promise.all(instances.map((instance) => instance.stop()));
    await Promise.all([context.close(), ...providers.map((provider) => provider.close())]);
  });
  if (migrated) {
    await bindNetwork(context.db, context.passphrase);
    await context.queues.open();
  }
  if (services.length > 0) await world.start(services);
  return world;
}
