import { hash, randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dataFolder } from "../../../libs/dev/local-servers/folders.ts";
import { startPostgres, startRedis } from "../../../libs/dev/local-servers/servers.ts";
import { type DemoNetwork, startDemoNetwork } from "../../../libs/dev/simulator/demo.ts";
import { KNOWN_NETWORKS } from "../../../libs/domain/stellar/networks.ts";
import { type Environment, loadSettings } from "../../../libs/platform/config/settings.ts";
import { refuseField } from "../../../libs/platform/input/refusal.ts";

export interface StartSetup {
  environment: Environment;
  folder: string;
  demo?: DemoNetwork;
}

function keptSecret(path: string): string {
  if (!existsSync(path)) writeFileSync(path, randomBytes(24).toString("base64url"), { mode: 0o600 });
  return readFileSync(path, "utf8").trim();
}

/** Supplies whatever the environment leaves unset. Each thing started is handed to `onStop`. */
export async function setUp(
  given: Environment,
  onStop: (stop: () => Promise<void>) => void,
): Promise<StartSetup> {
  // Checked before anything is installed or created.
  const settings = loadSettings(given, []);
  const passphrase = settings.STELLAR_NETWORK;
  const hasProvider = settings.STELLAR_HORIZON_URL.length + settings.STELLAR_SOROBAN_RPC_URL.length > 0;
  const [name, known] =
    Object.entries(KNOWN_NETWORKS).find(([, network]) => network.passphrase === passphrase) ?? [];
  if (hasProvider && !passphrase) throw refuseField("--network", "must be given when a provider URL is set");
  if (passphrase && !known) loadSettings(given, ["PROVIDER"]);

  const folder = dataFolder(
    passphrase ? (name ?? `network-${hash("sha256", passphrase).slice(0, 8)}`) : "simulated",
  );
  const environment: Environment = { ...given, LOG_LEVEL: given.LOG_LEVEL || "warn" };
  for (const [setting, startServer] of [
    ["DATABASE_URL", startPostgres],
    ["REDIS_URL", startRedis],
  ] as const) {
    if (settings[setting]) continue;
    const server = await startServer(folder);
    onStop(() => server.stop());
    environment[setting] = server.url;
  }
  environment.API_TOKEN ||= keptSecret(join(folder, "api-token"));
  environment.SECRET_KEY ||= keptSecret(join(folder, "secret-key"));
  if (known && !hasProvider)
    Object.assign(environment, {
      STELLAR_HORIZON_URL: known.horizonUrl,
      STELLAR_SOROBAN_RPC_URL: known.rpcUrl,
    });
  if (passphrase) return { environment, folder };

  const demo = await startDemoNetwork(join(folder, "ledgers"));
  onStop(() => demo.close());
  // No proxy can reach this machine's own simulator.
  const providers = {
    STELLAR_HORIZON_URL: demo.horizonUrl,
    STELLAR_SOROBAN_RPC_URL: demo.rpcUrl,
    NO_PROXY: "*",
  };
  return { environment: { ...environment, ...providers, STELLAR_NETWORK: demo.passphrase }, folder, demo };
}
