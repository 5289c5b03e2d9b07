import { attributeJob } from "../../libs/pipeline/attribute/attribute.ts";
import { commitJob } from "../../libs/pipeline/commit/commit.ts";
import { SourcePool } from "../../libs/pipeline/fetch/source-pool.ts";
import { Poller } from "../../libs/pipeline/poll/poller.ts";
import { Verifier } from "../../libs/pipeline/verify/verifier.ts";
import { ProcessFindings } from "../../libs/platform/findings/process-findings.ts";
import { HEARTBEAT_INTERVAL_MS } from "../../libs/store/history/heartbeats.ts";
import { storeOn } from "./store.ts";
import { ProcessClock } from "./time.ts";

function work({ queues, settings, log }, queue, handle) {
  queues.work(queue, settings.WORKER_CONCURRENCY, (job, id) =>
    handle(job, id).then(
      () => true,
      (err) => log.error({ err, job: id }, "a job failed"),
    ),
  );
}

/** What services/ starts for each, less the housekeeping. */
const ROLES = {
  poller: (context, instance) => new Poller(context, instance),
  verifier: (context) => new Verifier(context),
  attributor: (context) =>
    work(context, "raw", async (job, id) => {
      const attributed = await attributeJob(context, job);
      if (attributed) await context.queues.addAttributed(id, attributed);
    }),
  "store-writer": (context) => work(context, "attributed", (job) => commitJob(context, job)),
};

export const ALL_ROLES = Object.keys(ROLES);

/** Runs the product's own services on the world's ports. It ends only by `clock.crash()`. */
export function startProcess(world, name, roles) {
  const { time, random, trace, database, redis, settings } = world;
  const clock = new ProcessClock(time, random);
  const log = trace.logger(name);
  const connect = () => ({
    send: (request) =>
      world.providers.find(({ url }) => url.startsWith(request.origin)).send({ clock, name }, request),
    async close() {},
  });
  const context = {
    settings,
    log,
    findings: new ProcessFindings(),
    passphrase: settings.STELLAR_NETWORK,
    clock,
    store: storeOn(database, world.queries, clock),
    queues: redis.queuesFor(clock),
    pool: new SourcePool(settings, log, { clock, connect, takeShared: redis.takeSharedFor(clock) }),
  };
  const beat = () => {
    database.heartbeats.set(name, { instance: name, roles, seenAt: time.now });
    clock.after(HEARTBEAT_INTERVAL_MS, beat);
  };
  beat();
  for (const role of roles) ROLES[role](context, name);
  return { name, roles, clock, context };
}
