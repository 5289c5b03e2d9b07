// A fault at a random moment mostly finds processes idle. These traps hold work up inside every replica
// of a service, so that the fault is known to land in the middle of it.
import { loadSettings } from "../../libs/platform/config/settings.ts";
import { becomes, until } from "./wait.ts";

const HOLD_MS = 2000;
const TRAP_TRANSACTIONS = 24;
const LOCK_NOT_AVAILABLE = "55P03";

/** Each active job as `<worker>:<job>`. BullMQ's lock tokens begin with the id of the worker. */
async function activeJobs(redis, queue) {
  const ids = await redis.lrange(queue.toKey("active"), 0, -1);
  const tokens = await Promise.all(ids.map((id) => redis.get(queue.toKey(`${id}:lock`))));
  return tokens.flatMap((token, index) => (token ? `${token.split(":")[0]}:${ids[index]}` : []));
}

/** Stops a queue's workers at a table that their jobs need. */
const atTable =
  (queue, mode, tables) =>
  async ({ db, redis, queues, random, traffic }, replicas) => {
    const table = random.pick(tables);
    // Among these are the jobs of workers that are dead or frozen.
    const earlier = await activeJobs(redis, queues[queue]);
    const client = await db.connect();
    const release = () => client.release(true);
    try {
      await client.query(`begin; set local lock_timeout = ${HOLD_MS}; lock table ${table} in ${mode} mode`);
    } catch (error) {
      release();
      if (error.code === LOCK_NOT_AVAILABLE) return undefined;
      throw error;
    }
    traffic.close(Math.ceil(TRAP_TRANSACTIONS / traffic.wallets.length));
    return {
      release,
      async caught() {
        const jobs = (await activeJobs(redis, queues[queue])).filter((job) => !earlier.includes(job));
        const workers = new Set(jobs.map((job) => job.split(":")[0]));
        const { rowCount: blocked } = await db.query(
          "select from pg_locks where not granted and relation = $1::regclass",
          [table],
        );
        return workers.size >= replicas && blocked >= replicas && `${jobs.length} ${queue} jobs at ${table}`;
      },
    };
  };

/** Leaves webhooks unanswered. One counts as delivered only if its sender lives to get the answer. */
function atReceiver({ env, receiver, traffic }, replicas) {
  const { WEBHOOK_CONCURRENCY } = loadSettings(env, []);
  const { answer } = receiver;
  const held = [];
  receiver.answer = async (request, response) => {
    await new Promise((resolve) => held.push(resolve));
    return response.destroyed ? undefined : answer(request, response);
  };
  traffic.close(Math.ceil((WEBHOOK_CONCURRENCY * replicas) / traffic.wallets.length));
  return {
    release() {
      receiver.answer = answer;
      for (const resume of held) resume();
    },
    caught: () => held.length > WEBHOOK_CONCURRENCY * (replicas - 1) && `${held.length} webhooks unanswered`,
  };
}

const TRAPS = {
  attributor: atTable("raw", "access exclusive", ["addresses"]),
  // Frozen at the first two, a writer is inside COPY. At the last it is idle in its transaction.
  "store-writer": atTable("attributed", "share", ["deposits", "events", "event_batches"]),
  "webhook-dispatch": atReceiver,
};

/** Strikes while the service is at work. One without a trap of its own is struck while commits are under way. */
export async function whileAtWork(run, service, strike) {
  const trapped = service in TRAPS ? service : "store-writer";
  await run.supervisor.ready(service);
  const replicas = (await run.supervisor.ready(trapped)).filter((pod) => !pod.isFrozen).length;
  await until(`${trapped} to be at work`, async () => {
    const trap = await TRAPS[trapped](run, replicas);
    if (!trap) return false;
    try {
      let work = false;
      await becomes(async () => {
        work = await trap.caught();
        return work;
      }, HOLD_MS);
      if (work) await strike(work);
      return work;
    } finally {
      // An earlier fault may have the pipeline stopped, and the trap must not keep it from recovering.
      trap.release();
    }
  });
}
