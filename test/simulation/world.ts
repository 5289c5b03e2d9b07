import { Random } from "../../libs/dev/simulator/random.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { CREATOR_KEYS } from "../../libs/domain/trades/mapping.ts";
import { TRUSTED } from "../../libs/domain/trust/trust.ts";
import { loadSettings } from "../../libs/platform/config/settings.ts";
import { Database } from "./database.ts";
import { budgetInvariant, commitInvariants } from "./invariants.ts";
import { Network } from "./network.ts";
import { ALL_ROLES, startProcess } from "./process.ts";
import { Provider } from "./provider.ts";
import { Redis } from "./redis.ts";
import { ONLY_ROW, queriesOn } from "./store.ts";
import { Time } from "./time.ts";
import { Trace } from "./trace.ts";

export const ONE_PROCESS = [ALL_ROLES];
export const processForEach = (pollers) =>
  [...Array(pollers - 1).fill("poller"), ...ALL_ROLES].map((role) => [role]);

const CUSTOMERS = [
  { customerRef: "zero", muxedId: 0n },
  { customerRef: "seven", muxedId: 7n, memoText: "lucky" },
  { customerRef: "large", muxedId: 2n ** 63n },
];

/** One installation of Landfall and everything around it, all decided by a seed. */
export class World {
  time = new Time();
  providers = [];
  processes = [];
  /** In the API's form, with what the traffic needs. */
  wallets = [];
  /** Those that are paid, but that no operator has added yet. */
  unwatched = [];
  contracts = [];
  settings;
  #processesStarted = 0;

  constructor({ seed = 1, intervalMs = 5000, pastLedgers = 10, print } = {}) {
    const { time } = this;
    this.random = new Random(seed + 2 ** 48);
    this.trace = new Trace(time, print);
    this.network = new Network(time, this.random, { seed, intervalMs, pastLedgers });
    this.chain = this.network.chain;
    this.redis = new Redis(time, this.random, this.trace);
    this.database = new Database(this.random);
    this.tables = this.database.tables;
    this.queries = queriesOn(this.database, time);
    this.assets = ["native", `USDC:${this.random.account()}`];
    const unset = {
      tipLedger: null,
      tipSeenAt: null,
      restoredThroughTime: null,
      restoredThroughLedger: null,
    };
    this.database.change(() =>
      this.tables.installation.put(ONLY_ROW, { epoch: 1, trust: TRUSTED, ...unset }),
    );
    this.database.observers.push(this.trace.noteCommit, commitInvariants(this));
  }

  get trust() {
    return this.tables.installation.get(ONLY_ROW).trust;
  }

  addProvider(kind, faults = {}, chain = this.chain) {
    const host = `${kind}${this.providers.length + 1}.test`;
    const provider = new Provider(chain, this, { kind, host, latencyMs: () => 5 + this.random.int(20) });
    provider.faults = faults;
    provider.observers.push(budgetInvariant(this, provider));
    this.providers.push(provider);
    return provider;
  }

  /** Makes up a wallet that traffic can go to. Landfall learns of it through `watch`. */
  newWallet() {
    const wallet = {
      account: this.random.account(),
      assets: this.assets,
      min_amounts: { native: "0.00001" },
    };
    wallet.traffic = { wallet: wallet.account, customers: CUSTOMERS, assets: this.assets };
    wallet.customers = CUSTOMERS.map(({ customerRef, muxedId, memoText }) => ({
      customer_ref: customerRef,
      muxed_id: String(muxedId),
      memo_text: memoText,
    }));
    return wallet;
  }

  watch(wallet, startLedger) {
    const { account, assets, min_amounts: minAmounts } = wallet;
    const index = (key) => new Map(CUSTOMERS.map((each) => [each[key], { ...each, metadata: null }]));
    const customers = { byId: index("muxedId"), byMemoText: index("memoText") };
    const streamId = this.#insertStream(account, "wallet", startLedger);
    this.tables.wallets.put(streamId, {
      streamId,
      account,
      assets,
      minAmounts,
      numericTextMemos: false,
      customers,
    });
    this.wallets.push(Object.assign(wallet, { streamId, start_ledger: startLedger }));
    return wallet;
  }

  watchContract(address, startLedger) {
    const streamId = this.#insertStream(address, "contract", startLedger);
    this.tables.contracts.put(address, {
      streamId,
      mapping: CREATOR_KEYS,
      foldedThrough: 0n,
      needsRebuild: false,
    });
    this.contracts.push({ address, streamId, startLedger });
  }

  /** An operator's change, in a transaction of its own. */
  operate(description, change) {
    this.database.change(() => {
      this.trace.note("operator", description);
      change();
      this.redis.wakePollers();
    });
  }

  /** Replaces whatever is running, as a deploy with new settings does. */
  deploy({ layout = ONE_PROCESS, providers = this.providers, environment } = {}) {
    const urls = (kind) => providers.flatMap((each) => (each.kind === kind ? each.url : [])).join();
    const connections = { STELLAR_HORIZON_URL: urls("horizon"), STELLAR_SOROBAN_RPC_URL: urls("rpc") };
    this.settings = loadSettings(
      { STELLAR_NETWORK: this.chain.passphrase, ...connections, ...environment },
      [],
    );
    for (const { clock } of this.processes) clock.crash();
    this.processes = layout.map((roles) => this.start(roles));
  }

  start(roles) {
    return startProcess(this, `${roles.length > 1 ? "all" : roles[0]}-${++this.#processesStarted}`, roles);
  }

  #insertStream(address, kind, startLedger) {
    const id = this.tables.streams.size + 1;
    const now = new Date(this.time.now);
    this.tables.streams.put(id, {
      ...{ id, address, kind, epoch: 1, generation: this.database.newGeneration(), paused: false },
      ...{ start: ledgerEnd(startLedger - 1), covered: [], gaps: [], quiet: [], rechecked: [] },
      ...{ acceptedGaps: [], beforeStart: [], settledByHand: [], backlogSince: null, backlogLedgers: null },
      ...{ recheckedAt: now, advancedAt: now, createdAt: now },
    });
    return id;
  }
}
