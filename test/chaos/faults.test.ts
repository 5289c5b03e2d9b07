import { expect, test } from "vitest";
import { Random } from "../../libs/simulator/random.ts";
import { verdictOn } from "./checks.ts";
import { startCluster } from "./cluster.ts";
import { LONG_TRACKS, REPLICATED, TRACKS } from "./faults.ts";
import { prepareTraffic } from "./traffic.ts";

const REPLICAS = 2;
const RECOVERY_MS = 60_000;
const SHOWN_FINDINGS = 20;

// A seed fixes the order of the faults and feeds the traffic. Timing between processes still varies.
const seeds = (process.env.CHAOS_SEEDS || process.env.CHAOS_SEED || "1").split(",").map(Number);
const seconds = Number(process.env.CHAOS_SECONDS || 0);
if (![...seeds, seconds].every(Number.isSafeInteger)) {
  throw new Error("CHAOS_SECONDS must be a whole number, and CHAOS_SEEDS whole numbers separated by commas");
}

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

async function survive(run, seed) {
  const { supervisor, traffic, note } = run;
  for (let ledger = 0; ledger < 10; ledger++) traffic.close(60);
  for (const service of REPLICATED) {
    for (let replica = 0; replica < REPLICAS; replica++) supervisor.add(service);
  }
  await supervisor.ready();
  traffic.start();

  const endAt = Date.now() + seconds * 1000;
  const tracks = seconds > 0 ? LONG_TRACKS : TRACKS;
  await Promise.all(tracks.map((faults) => runTrack(run, faults, seed, endAt)));
  traffic.stop();
  note("healed");
  const deadline = Date.now() + RECOVERY_MS;

  await supervisor.ready();
  const findings = await verdictOn(run, deadline - Date.now());
  note(`compared, after ${run.receiver.requests.length} webhooks: ${findings.length} findings`);
  expect(findings.slice(0, SHOWN_FINDINGS)).toEqual([]);

  await supervisor.close("SIGTERM");
  note("shut down");
  expect(supervisor.badExits).toEqual([]);
}

test.for(seeds)(
  "seed %i: after crashes, freezes and outages, every deposit is recorded and credited once",
  { timeout: (seconds + 400) * 1000 },
  async (seed, { onTestFailed }) => {
    const cluster = await startCluster({ seed });
    const story = () => [`CHAOS_SEED=${seed} CHAOS_SECONDS=${seconds}`, ...cluster.timeline].join("\n");
    onTestFailed(() => console.error(`${story()}\n${cluster.supervisor.recentLogs()}`));
    await survive({ ...cluster, traffic: await prepareTraffic(cluster, 2) }, seed);
    if (seconds > 0) console.log(story());
  },
);
