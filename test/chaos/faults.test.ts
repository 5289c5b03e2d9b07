import { expect, test } from "vitest";
import { Random } from "../../libs/dev/simulator/random.ts";
import { startDocumentedReceiver } from "../webhooks/documented-receiver.ts";
import { startCluster } from "./cluster.ts";
import { LONG_TRACKS, NEW_EPOCH_TRACKS, REPLICATED, TRACKS } from "./faults.ts";
import { resetNetwork } from "./history-faults.ts";
import { prepareTraffic } from "./traffic.ts";
import { finalVerdictOn } from "./verdict.ts";

const REPLICAS = 2;
const RECOVERY_MS = 60_000;
const SHOWN_FINDINGS = 20;

// A seed fixes the order of the faults and the traffic. Timing between processes still varies.
const seeds = (process.env.CHAOS_SEEDS || process.env.CHAOS_SEED || "1").split(",").map(Number);
const seconds = Number(process.env.CHAOS_SECONDS || 0);
if (![...seeds, seconds].every(Number.isSafeInteger)) {
  throw new Error("CHAOS_SECONDS must be a whole number, and CHAOS_SEEDS whole numbers separated by commas");
}

/** Two wallets are read one by one, and four through the network payments. */
const shapeOf = (seed) => ({ wallets: seed % 2 === 0 ? 2 : 4, depth: seed % 3 === 0 ? 3 : 0 });

/** The documented receiver fails while the API is down, and the default waits soon outgrow the time to recover. */
const WEBHOOK_RETRY_SCHEDULE = Array(100).fill("3s").join();
const BOOKED_EVENTS = ["deposit.credited", "deposit.reversed", "deposit.reinstated"];

/** Every fault once, and then more rounds until the time is up. */
async function runTrack(run, faults, seed, endAt) {
  // Apart from the faults' own generator, which is drawn on as often as timing has it.
  const order = new Random(seed);
  const random = new Random(order.int(2 ** 32));
  for (let round = 0; round === 0 || Date.now() < endAt; round++) {
    const left = [...faults];
    while (left.length > 0 && (round === 0 || Date.now() < endAt)) {
      const [fault] = left.splice(order.int(left.length), 1);
      await fault({ ...run, random });
    }
  }
}

async function endure(run, tracks, endAt) {
  const { supervisor, traffic, note, seed, depth } = run;
  await Promise.all(tracks.map((faults) => runTrack(run, faults, seed, endAt)));
  traffic.stop();
  for (let ledger = 0; ledger < depth; ledger++) traffic.close(0);
  note("healed");
  const deadline = Date.now() + RECOVERY_MS;

  await supervisor.ready();
  const findings = await finalVerdictOn(run, deadline - Date.now());
  note(`compared, after ${run.receiver.requests.length} webhooks: ${findings.length} findings`);
  expect(findings.slice(0, SHOWN_FINDINGS)).toEqual([]);
}

async function survive(run) {
  const { supervisor, traffic, note } = run;
  for (let ledger = 0; ledger < 10; ledger++) traffic.close(60 / traffic.wallets.length);
  for (const service of REPLICATED) {
    for (let replica = 0; replica < REPLICAS; replica++) supervisor.add(service);
  }
  await supervisor.ready();
  traffic.start();

  await endure(run, seconds > 0 ? LONG_TRACKS : TRACKS, Date.now() + seconds * 1000);
  if (seconds > 0) {
    await resetNetwork(run);
    await endure(run, NEW_EPOCH_TRACKS, 0);
  }

  await supervisor.close("SIGTERM");
  note("shut down");
  expect(supervisor.badExits).toEqual([]);
}

test.for(seeds)(
  "seed %i: after every fault, deposits, trades and books are true",
  { timeout: (seconds + 600) * 1000 },
  async (seed, { onTestFailed }) => {
    const { wallets, depth } = shapeOf(seed);
    const settings = { CONFIRMATION_DEPTH: String(depth), WEBHOOK_RETRY_SCHEDULE };
    const cluster = await startCluster({ seed, settings, relayed: seconds > 0 });
    cluster.note(`${wallets} wallets, CONFIRMATION_DEPTH=${depth}`);
    const story = () => [`CHAOS_SEED=${seed} CHAOS_SECONDS=${seconds}`, ...cluster.timeline].join("\n");
    onTestFailed(() => console.error(`${story()}\n${cluster.supervisor.recentLogs()}`));
    const books = await startDocumentedReceiver(cluster, { events: BOOKED_EVENTS });
    await survive({ ...cluster, seed, depth, books, traffic: await prepareTraffic(cluster, wallets) });
    if (seconds > 0) console.log(story());
  },
);
