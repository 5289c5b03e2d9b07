import { KeyMarket } from "../../libs/dev/simulator/creator-keys.ts";
import { Random } from "../../libs/dev/simulator/random.ts";
import { depositTraffic } from "../../libs/dev/simulator/traffic.ts";
import { FAULTS } from "./faults.ts";
import { pay } from "./payments.ts";
import { ALL_ROLES } from "./process.ts";
import { differenceFromChain, unfinished } from "./truth.ts";
import { ONE_PROCESS, processForEach, World } from "./world.ts";

const MAX_FAULT_MS = 40_000;
const RESUME_TIMEOUT_MS = 60_000;
/** A reversal and the filling of a gap each wait for several checks. */
const FINISH_TIMEOUT_MS = 600_000;
/** From here on, seeds are busy: most of the long run's deposits come from them. */
export const FIRST_BUSY_SEED = 1_000_000;

function shapeOf(seed) {
  const random = new Random(seed + 2 ** 49);
  const kinds = Array.from({ length: 1 + random.int(3) }, () => random.pick(["horizon", "horizon", "rpc"]));
  const intervalMs = random.pick([5000, 5000, 2500, 1000]);
  return {
    kinds,
    intervalMs,
    wallets: 1 + random.int(5),
    hasContract: kinds.includes("rpc") && random.chance(0.4),
    pastLedgers: random.pick([3, 20, 60]),
    faultyMs: (8 + random.int(12)) * intervalMs + 10_000,
    faults: 3 + random.int(8),
    maxPerLedger: seed >= FIRST_BUSY_SEED ? random.pick([20, 100, 250]) : random.pick([1, 2, 5]),
    layout: random.pick([ONE_PROCESS, [ALL_ROLES, ["poller"]], processForEach(1), processForEach(2)]),
    environment: {
      CONFIRMATION_DEPTH: random.pick(["0", "0", "1", "4"]),
      // RPC takes a request for each transaction, so a budget has to allow for the traffic.
      PROVIDER_REQUESTS_PER_HOUR: seed < FIRST_BUSY_SEED && random.chance(0.3) ? "36000" : undefined,
      PROVIDER_BURST: random.pick(["20", "100"]),
    },
  };
}

function build(seed, shape, print) {
  const world = new World({ seed, ...shape, print });
  const { random, chain, network } = world;
  world.trace.note("seed", `${seed} ${JSON.stringify(shape)}`);
  const wallets = Array.from({ length: shape.wallets }, () => world.newWallet());
  const contract = random.contract();
  const market = shape.hasContract && new KeyMarket(random, { contract, creators: 2, traders: 3 });
  network.traffic = () =>
    Array.from({ length: random.int(shape.maxPerLedger + 1) }, () =>
      market && random.chance(0.2) ? market.next() : depositTraffic(random, random.pick(wallets).traffic),
    );
  network.start();

  const startLedger = () => chain.firstLedger + random.int(shape.pastLedgers + 2);
  for (const kind of shape.kinds) {
    world.addProvider(
      kind,
      random.chance(0.2) ? { elderLedger: chain.firstLedger + random.int(shape.pastLedgers) } : {},
    );
  }
  world.unwatched = wallets.slice(1 + random.int(wallets.length));
  world.operate("sets up", () => {
    for (const wallet of wallets) if (!world.unwatched.includes(wallet)) world.watch(wallet, startLedger());
    if (market) world.watchContract(contract, startLedger());
  });
  return world;
}

/** Returns the way to end those that are still under way. */
function scheduleFaults(world, { faults, faultyMs }) {
  const { time, random, trace } = world;
  const underWay = new Set();
  for (let count = 0; count < faults; count++) {
    const name = random.pick(Object.keys(FAULTS));
    time.after(random.int(faultyMs), () => {
      trace.note("fault", name);
      const undo = FAULTS[name](world);
      const end = () => {
        if (!underWay.delete(end)) return;
        trace.note("fault", `ends: ${name}`);
        undo?.();
      };
      underWay.add(end);
      time.after(random.int(MAX_FAULT_MS), end);
    });
  }
  return () => {
    for (const end of underWay) end();
    for (const provider of world.providers) provider.heal();
  };
}

/** Runs one seed, and throws what it finds wrong. `plant` may break the world's ports before anything starts. */
export async function simulate(seed, { print, plant } = {}) {
  const shape = shapeOf(seed);
  const world = build(seed, shape, print);
  const { time, trace, network, chain } = world;
  try {
    plant?.(world);
    world.deploy(shape);
    const heal = scheduleFaults(world, shape);
    await time.run(shape.faultyMs);
    heal();
    trace.note("seed", "has healed");
    // The truth is compared up to here, so what follows only has to keep the chain moving.
    shape.maxPerLedger = 1;

    const payments = world.wallets.map((wallet) => pay(world, wallet));
    const hasResumed = () => payments.every(({ row }) => row);
    if (!(await time.until(hasResumed, RESUME_TIMEOUT_MS, network.intervalMs))) {
      throw new Error(`work did not resume within a minute: ${unfinished(world, payments[0].ledger)}`);
    }
    const through = payments[0].ledger;
    let wrong = "";
    const isRight = () => {
      wrong = unfinished(world, through) ?? differenceFromChain(world, through);
      return !wrong;
    };
    if (!(await time.until(isRight, FINISH_TIMEOUT_MS, 5000))) throw new Error(wrong);
  } catch (cause) {
    throw new Error(`Seed ${seed} fails at ledger ${chain.latestLedger}: ${cause.message}`, { cause });
  }
  return {
    deposits: world.tables.deposits.size,
    faults: shape.faults,
    steps: time.steps,
    digest: trace.digest(),
  };
}
