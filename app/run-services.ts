import { once } from "node:events";
import { createServer } from "../libs/platform/http/server.ts";
import { Refusal, refuseField } from "../libs/platform/input/refusal.ts";
import { describeError } from "../libs/platform/log/errors.ts";
import { isDatabaseAway, isReadOnly } from "../libs/platform/log/postgres-errors.ts";
import type { Closable } from "../libs/platform/loop/loop.ts";
import { every, pause } from "../libs/platform/loop/loop.ts";
import { NEWER_SCHEMA, schemaError } from "../libs/store/db/migrations.ts";
import { signOff } from "../libs/store/history/heartbeats.ts";
import { bindNetwork } from "../libs/store/history/installation.ts";
import type { ProcessContext } from "./context.ts";
import { healthRoutes } from "./health-routes.ts";
import { startHeartbeat } from "./heartbeat.ts";
import { createRegistry, measureJobs, measureProviders } from "./process-metrics.ts";
import { startSelfCheck } from "./self-check.ts";
import type { Service } from "./service.ts";

const SCHEMA_INTERVAL_MS = 10_000;

const unreachable = (error: unknown): string => `Postgres cannot be reached: ${describeError(error)}`;

const databaseError = ({ db }: ProcessContext): Promise<string | undefined> =>
  schemaError(db).catch(unreachable);

/** Postgres can go away just after the schema was checked. Another network is no reason to wait, and throws. */
async function bindingError({ db, passphrase, queues }: ProcessContext): Promise<string | undefined> {
  try {
    await bindNetwork(db, passphrase);
    await queues.open();
    return undefined;
  } catch (error) {
    if (isReadOnly(error)) return "Postgres is read-only.";
    if (!isDatabaseAway(error)) throw error;
    return unreachable(error);
  }
}

/** A pod may start before its database or its migration, so it waits and says why. */
async function waitForDatabase(context: ProcessContext, stop: AbortSignal): Promise<void> {
  for (let reported: string | undefined; !stop.aborted; await pause(1000, stop)) {
    const reason = (await databaseError(context)) ?? (await bindingError(context));
    if (!reason) return;
    if (reason !== reported) context.log.warn(reason);
    reported = reason;
  }
}

/** Runs services in this process until the signal aborts, then closes them in order. */
export async function runServices(
  context: ProcessContext,
  services: Map<string, Service>,
  stop: AbortSignal,
  onReady?: (url: string) => Closable,
): Promise<void> {
  const { db, log, settings, instance } = context;
  const names = [...services.keys()];
  const hasWorkers = [...services.values()].some((service) => service.start);
  let workers: Closable[] = [];
  let running: Closable[] | undefined;

  const metrics = createRegistry();
  measureProviders(metrics, () => context.pools);
  if (hasWorkers) context.queues.onJob = measureJobs(metrics);
  const report = async (): Promise<string> =>
    (
      await Promise.all([
        metrics.metrics(),
        ...[...services.values()].flatMap((service) => service.report?.(context) ?? []),
      ])
    ).join("");

  const server = createServer(log);
  const whyUnready = async (): Promise<string | undefined> => {
    const reason = await databaseError(context);
    if (reason) return reason;
    if (!running || stop.aborted) return stop.aborted ? "Shutting down." : "Starting.";
    // The API alone can do without Redis.
    return hasWorkers && context.queues.redis.status !== "ready" ? "Redis cannot be reached." : undefined;
  };
  try {
    for (const service of services.values()) await service.serve?.(server, context.forRequests());
    healthRoutes(server, context, whyUnready, report);
    await server.ready();
    const url = await server.listen({ host: settings.HOST, port: settings.PORT }).catch((error: unknown) => {
      throw refuseField("PORT", `cannot be listened on: ${describeError(error)}`);
    });
    await waitForDatabase(context, stop);
    if (stop.aborted) return;
    workers = [
      ...startHeartbeat(context, names),
      ...startSelfCheck(context, names, hasWorkers),
      ...[...services.values()].flatMap((service) => service.start?.(context, metrics) ?? []),
    ];
    // What this version writes may be wrong for a newer schema, and whatever it leaves undone is done by the next.
    const watchSchema = async (): Promise<void> => {
      const reason = workers.length > 0 && (await schemaError(db));
      if (reason !== NEWER_SCHEMA) return;
      log.error(`${reason} Its work has stopped.`);
      context.queues.memory.stopWaiting();
      await Promise.allSettled(workers.splice(0).map((part) => part.close()));
    };
    running = [every(SCHEMA_INTERVAL_MS, "checking the schema", log, watchSchema)];
    log.info({ services: names, url }, "ready");
    if (onReady) running.push(onReady(url));
    await once(stop, "abort");
    log.info("shutting down");
  } catch (error) {
    if (!(error instanceof Refusal)) log.fatal({ err: error }, "could not start");
    throw error;
  } finally {
    context.queues.memory.stopWaiting();
    await Promise.allSettled([
      server.close(),
      ...[...(running ?? []), ...workers].map((part) => part.close()),
    ]);
    if (running) await signOff(db, instance).catch(() => {});
  }
}
