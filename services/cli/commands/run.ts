import { runServices } from "../../../app/run-services.ts";
import type { Service } from "../../../app/service.ts";
import { SERVICE_NAMES, type ServiceName } from "../../../libs/platform/config/service-names.ts";
import type { Need } from "../../../libs/platform/config/settings.ts";
import { printError } from "../output.ts";
import { withContext } from "../session.ts";

/** Long enough for a webhook to time out and be recorded, and inside Kubernetes' default grace of 30 s. */
const SHUTDOWN_DEADLINE_MS = 25_000;

const LOADERS: Record<ServiceName, () => Promise<{ service: Service }>> = {
  poller: () => import("../../poller/service.ts"),
  attributor: () => import("../../attributor/service.ts"),
  "store-writer": () => import("../../store-writer/service.ts"),
  "webhook-dispatch": () => import("../../webhook-dispatch/service.ts"),
  verifier: () => import("../../verifier/service.ts"),
  api: () => import("../../api/service.ts"),
};

export async function loadServices(names: readonly ServiceName[]): Promise<Map<string, Service>> {
  return new Map(
    await Promise.all(names.map(async (name) => [name, (await LOADERS[name]()).service] as const)),
  );
}

export const needsOf = (services: Map<string, Service>): Need[] => [
  "REDIS_URL",
  "STELLAR_NETWORK",
  ...[...services.values()].flatMap((service) => service.needs ?? []),
];

export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  // Repeats are ignored: npm passes on the Ctrl-C that the terminal has already delivered.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop.abort());
  stop.signal.addEventListener("abort", () => {
    setTimeout(() => {
      printError("Shutdown took too long. Unfinished work will be done again.");
      process.exit(1);
    }, SHUTDOWN_DEADLINE_MS).unref();
  });
  return stop.signal;
}

export async function run(names: ServiceName[]): Promise<void> {
  const stop = stopSignal();
  const services = await loadServices(names.length > 0 ? names : SERVICE_NAMES);
  await withContext(
    process.env,
    needsOf(services),
    (context) => runServices(context, services, stop),
    process.stdout,
  );
}
