// `npm run test:simulation` runs seeds on every core until enough has passed. With `-- --seed N` it replays one.
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { FIRST_BUSY_SEED, simulate } from "./run.ts";

function wholeNumbers(values) {
  for (const [name, text] of Object.entries(values)) {
    if (!/^\d+$/.test(text)) throw new Error(`--${name} must be a whole number`);
  }
  return Object.fromEntries(Object.entries(values).map(([name, text]) => [name, Number(text)]));
}

async function runMany({
  from = 0,
  deposits = 1_000_000,
  faults = 10_000,
  threads = availableParallelism(),
}) {
  const total = { seeds: 0, deposits: 0, faults: 0, steps: 0, failures: 0 };
  const next = { light: from, busy: FIRST_BUSY_SEED + from };
  const report = () => console.log(`${Math.round(process.uptime())} s`, JSON.stringify(total));
  const runThread = (resolve, reject) => {
    const worker = new Worker(new URL(import.meta.url), { resourceLimits: { maxYoungGenerationSizeMb: 192 } })
      .on("error", reject)
      .on("exit", resolve);
    const feed = () => {
      if (total.failures >= 10 || (total.deposits >= deposits && total.faults >= faults))
        return worker.terminate();
      // Busy seeds bring deposits and light ones bring faults, so whichever is behind goes next.
      worker.postMessage(total.deposits * faults < total.faults * deposits ? next.busy++ : next.light++);
    };
    worker.on("message", ({ failure, ...result }) => {
      if (failure) console.error(failure);
      for (const name of ["deposits", "faults", "steps"]) total[name] += result[name] ?? 0;
      total[failure ? "failures" : "seeds"]++;
      feed();
    });
    feed();
  };
  const progress = setInterval(report, 30_000);
  await Promise.all(Array.from({ length: threads }, () => new Promise(runThread)));
  clearInterval(progress);
  report();
  if (total.failures === 0) return;
  console.error(
    "Replay a seed with `npm run test:simulation -- --seed N`, and add it to test/simulation/seeds.test.ts.",
  );
  process.exitCode = 1;
}

if (isMainThread) {
  const names = ["seed", "from", "deposits", "faults", "threads"];
  const { values } = parseArgs({
    options: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
  });
  const { seed, ...options } = wholeNumbers(values);
  if (seed === undefined) await runMany(options);
  else console.log(await simulate(seed, { print: console.log }));
} else {
  parentPort.on("message", async (seed) => {
    parentPort.postMessage(await simulate(seed).catch((error) => ({ failure: error.message })));
  });
}
