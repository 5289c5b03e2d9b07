// Each fault starts something and returns the way to end it. Only those are here under which
// docs/guarantees.md promises the whole truth: so no URL fronts backends that hold different ledgers.

/** With the longest fork, this keeps a change of history too shallow to be taken for a reset. */
const MAX_REORGANIZED_LEDGERS = 8;

const setting = (owner, values) => {
  Object.assign(owner, values);
  return () => {
    for (const name of Object.keys(values)) delete owner[name];
  };
};

const ofProvider = (values) => (world) => {
  const provider = world.random.pick(world.providers);
  const chosen = values(world.random, world);
  world.trace.note("fault", `${provider.host} ${JSON.stringify(chosen)}`);
  return setting(provider.faults, chosen);
};

const ofJobs = (values) => (world) => setting(world.redis.faults, values(world.random));

const ofDatabase =
  (name, values) =>
  ({ database, random }) => {
    database[name] = random.pick(values);
    return () => {
      database[name] = 0;
    };
  };

function crash(world) {
  const { processes, random } = world;
  const index = random.int(processes.length);
  const { clock, roles, name } = processes[index];
  if (!clock.isAlive) return;
  world.trace.note("fault", `${name} dies`);
  clock.crash();
  return () => {
    processes[index] = world.start(roles);
  };
}

/** Most instants are idle ones, but most steps are in the middle of some work. */
function crashAtWork(world) {
  let restart = () => {};
  const cancel = world.time.afterSteps(1 + world.random.int(100), () => {
    restart = crash(world) ?? restart;
  });
  return () => {
    cancel();
    restart();
  };
}

function fork(world) {
  if (world.network.isForked) return;
  const provider = world.random.pick(world.providers);
  const { chain, abandon } = world.network.branch();
  world.trace.note("fault", `${provider.host} parts after ledger ${chain.latestLedger}`);
  provider.follow(chain);
  return () => {
    abandon();
    provider.follow(world.chain);
  };
}

/** It spares each provider's oldest ledger. With no stored hash left standing, it would be a reset. */
function reorganize({ network, random, chain, providers }) {
  const oldest = Math.max(chain.firstLedger, ...providers.map(({ faults }) => faults.elderLedger ?? 0));
  network.reorganize(Math.min(1 + random.int(MAX_REORGANIZED_LEDGERS), chain.latestLedger - oldest));
}

function pause(world) {
  const id = 1 + world.random.int(world.tables.streams.size);
  const set = (paused) =>
    world.operate(`sets stream ${id} to paused: ${paused}`, () =>
      world.tables.streams.update(id, { paused }),
    );
  set(true);
  return () => set(false);
}

function addWallet(world) {
  const wallet = world.unwatched.pop();
  const startLedger = Math.max(world.chain.firstLedger, world.chain.latestLedger + 2 - world.random.int(40));
  if (wallet)
    world.operate(`adds ${wallet.account} from ${startLedger}`, () => world.watch(wallet, startLedger));
}

export const FAULTS = {
  "jobs are lost": ofJobs((random) => ({ loseRate: random.pick([0.05, 0.5, 1]) })),
  "jobs are repeated": ofJobs((random) => ({ repeatRate: random.pick([0.1, 0.4]) })),
  "jobs are reordered": ofJobs((random) => ({ delayMs: random.pick([50, 3000, 20_000]) })),
  "jobs fail": ofJobs((random) => ({ failRate: random.pick([0.3, 1]) })),
  "Redis is flushed": ({ redis }) => redis.flushJobs(),
  "Postgres drops connections": ofDatabase("errorRate", [0.05, 0.3, 1]),
  "Postgres is slow": ofDatabase("delayMs", [20, 400]),
  "a process crashes": crash,
  "a process crashes at work": crashAtWork,
  "a provider errs": ofProvider((random) => ({ errorRate: random.pick([0.1, 0.5, 1]) })),
  "a provider stalls": ofProvider((random) => ({ stallRate: random.pick([0.1, 1]) })),
  "a provider is slow": ofProvider((random) => ({
    [random.pick(["delayMs", "dripMs"])]: random.pick([300, 4000]),
  })),
  "a provider repeats records": ofProvider(() => ({ repeatRate: 0.5 })),
  "a provider falls behind": ofProvider((_, { chain }) => ({ frozenAt: chain.latestLedger })),
  "a provider prunes": ofProvider((random, { chain }) => ({
    elderLedger: chain.latestLedger - 10 - random.int(20),
  })),
  "a provider refuses long scans": ofProvider((random) => ({ maxScanLedgers: random.pick([10, 40]) })),
  "a provider limits its rate": ofProvider((random) => ({
    rateLimit: {
      perHour: random.pick([3600, 10_000]),
      burst: random.pick([5, 20, 100]),
      ...random.pick([{}, { reset: "unix" }, { omitsHeaders: true }]),
    },
  })),
  "a provider forks": fork,
  "the chain reorganizes": reorganize,
  "an operator pauses a stream": pause,
  "an operator adds a wallet": addWallet,
};
