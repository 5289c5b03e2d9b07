// A fault is a function of the run that strikes, notes what it did, and undoes whatever needs undoing.
import { setTimeout as sleep } from "node:timers/promises";
import { SERVICE_NAMES } from "../../libs/runtime/service-names.ts";
import { STUCK_TRANSACTION_SECONDS } from "../../libs/store/database.ts";
import { APPLICATION_NAME } from "../../libs/store/pool.ts";
import { whileAtWork } from "./at-work.ts";
import { changeHistory } from "./history-faults.ts";
import { BROKEN_ANSWERS, MISLEADING_ANSWERS, omit, prune } from "./provider-faults.ts";
import { demotePostgres, demoteRedis, fillRedis, silence } from "./server-faults.ts";
import { until } from "./wait.ts";

export const REPLICATED = SERVICE_NAMES.filter((service) => service !== "api");

/** Also past a job's lock and the check for stalled jobs that follows it. */
const FREEZE_MS = (STUCK_TRANSACTION_SECONDS + 2) * 1000;

const kill = (service, options) => (run) =>
  whileAtWork(run, service, (work) => {
    const pod = run.random.pick(run.supervisor.running(service));
    run.note(`SIGKILL ${pod.label}, with ${work}`);
    return run.supervisor.end(pod, "SIGKILL", options);
  });

/** Scales a service out, and back in by the death of any one replica. */
const addAndKill = (service) => async (run) => {
  run.note(`${run.supervisor.add(service).label} is added`);
  await kill(service, { replace: false })(run);
};

async function freezeOneOfEach(run) {
  const frozen = [];
  // The writer goes last, since its open transaction would keep the others' traps from being set.
  for (const service of [...REPLICATED.filter((name) => name !== "store-writer"), "store-writer"]) {
    await whileAtWork(run, service, (work) => {
      const pod = run.random.pick(run.supervisor.running(service));
      run.note(`SIGSTOP ${pod.label}, with ${work}`);
      pod.process.child.kill("SIGSTOP");
      frozen.push(Object.assign(pod, { isFrozen: true }));
    });
  }
  const frozenAt = new Date();
  await sleep(FREEZE_MS);
  const stuck = "select from pg_stat_activity where application_name = $1 and xact_start < $2";
  await until(
    "the frozen processes to lose their transactions",
    async () => (await run.sql(stuck, [APPLICATION_NAME, frozenAt])).length === 0,
  );
  run.note("SIGCONT for all of them");
  for (const pod of frozen) {
    pod.process.child.kill("SIGCONT");
    pod.isFrozen = false;
  }
}

const flushRedis = (run) =>
  whileAtWork(run, "store-writer", (work) => {
    run.note(`Redis is flushed, with ${work}`);
    return run.redis.flushall();
  });

const outage = (name, meanwhile) => async (run) => {
  await whileAtWork(run, "store-writer", (work) => {
    run.note(`${name} crashes, with ${work}`);
    return run.servers[name].kill();
  });
  await meanwhile(run);
  await run.servers[name].start();
  run.note(`${name} is back`);
};

const briefly = ({ random }) => sleep(300 + random.int(1200));

/** Processes must stop cleanly without the server, and their replacements must wait for it. */
async function replaceOneOfEach({ supervisor, random, note }) {
  const pods = SERVICE_NAMES.flatMap((service) => {
    const running = supervisor.running(service);
    return running.length > 0 ? random.pick(running) : [];
  });
  note(`SIGTERM ${pods.map(({ label }) => label).join(", ")}`);
  await Promise.all(pods.map((pod) => supervisor.end(pod, "SIGTERM")));
  note("they have exited");
  await until("the replacements to start", () => supervisor.haveAllLogged());
}

const CRASHES = [flushRedis, outage("Redis", briefly), outage("Postgres", briefly)];

/** Tracks run side by side, each taking its faults one at a time in an order that the seed decides. */
export const TRACKS = [
  [...SERVICE_NAMES.map((service) => kill(service)), freezeOneOfEach, ...CRASHES],
  BROKEN_ANSWERS,
  [changeHistory],
];

/** The long run adds faults that take too long for the short one. */
export const LONG_TRACKS = [
  [
    ...TRACKS[0],
    ...["attributor", "store-writer", "webhook-dispatch"].map(addAndKill),
    outage("Redis", replaceOneOfEach),
    outage("Postgres", replaceOneOfEach),
    silence("Postgres"),
    silence("Redis"),
    demoteRedis,
    demotePostgres,
    fillRedis,
  ],
  [...BROKEN_ANSWERS, ...MISLEADING_ANSWERS],
  // One after another, because a change to ledgers that no provider holds any more cannot be seen.
  [changeHistory, prune, omit],
];

/** What the long run goes through once it has begun a new epoch. */
export const NEW_EPOCH_TRACKS = [[kill("store-writer"), flushRedis], [changeHistory]];
