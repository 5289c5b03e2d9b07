import { ProcessContext } from "../../../app/context.ts";
import { type Check, fault, ok, warning } from "../../../libs/operations/health/doctor/check.ts";
import { checkEndpoints, checkProviders } from "../../../libs/operations/health/doctor/peers.ts";
import { checkPostgres, checkRedis } from "../../../libs/operations/health/doctor/servers.ts";
import { type Environment, loadSettings, settingsSchema } from "../../../libs/platform/config/settings.ts";
import { Refusal } from "../../../libs/platform/input/refusal.ts";
import { createLogger } from "../../../libs/platform/log/logger.ts";
import { adminEnvironment } from "../admin-environment.ts";
import { type Format, printJson, say } from "../output.ts";

const descriptions: Record<string, { description?: string }> = settingsSchema.shape;

/** For the settings whose description does not say what to write. */
const VALUES: Record<string, string> = {
  DATABASE_URL: "postgres://user:password@host:5432/database",
  REDIS_URL: "redis://:password@host:6379",
  STELLAR_NETWORK: "pubnet, testnet or a network's passphrase",
  API_TOKEN: "the output of `openssl rand -hex 24`",
  SECRET_KEY: "the key that you used before or, the first time, the output of `openssl rand -hex 32`",
};

const settingFix = (name: string): string =>
  VALUES[name]
    ? `Set it to ${VALUES[name]}.`
    : `Set it in the environment. ${descriptions[name]?.description}`;

const notChecked = (subject: string, cause: string): Check[] => [
  warning(subject, "not checked", `Run this again when ${cause} is in order.`),
];

/** Leaves out the settings that are wrong, so that the rest can still be checked. */
function checkSettings(environment: Environment): { checks: Check[]; sound: Environment } {
  try {
    loadSettings(environment, [
      "DATABASE_URL",
      "REDIS_URL",
      "STELLAR_NETWORK",
      "PROVIDER",
      "API_TOKEN",
      "SECRET_KEY",
    ]);
    return { checks: [ok("Settings", "complete")], sound: environment };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const errors = error.errors.map((each) => ({ ...each, name: each.field.split(/[. ]/)[0] ?? "" }));
    return {
      checks: errors.map(({ field, message, name }) => fault(field, message, settingFix(name))),
      sound: { ...environment, ...Object.fromEntries(errors.map(({ name }) => [name, undefined])) },
    };
  }
}

async function checkConnections(environment: Environment): Promise<Check[]> {
  // Without Redis, since its being away must not hold up the providers' check.
  const settings = loadSettings({ ...environment, REDIS_URL: undefined }, []);
  const context = new ProcessContext(settings, createLogger("silent"));
  try {
    const [postgres, redis, providers] = await Promise.all([
      settings.DATABASE_URL ? checkPostgres(context) : [],
      environment.REDIS_URL ? checkRedis(environment.REDIS_URL) : [],
      settings.STELLAR_NETWORK ? checkProviders(context) : notChecked("Providers", "STELLAR_NETWORK"),
    ]);
    const canReadDatabase = postgres.length > 0 && postgres.every(({ status }) => status !== "fault");
    const endpoints = canReadDatabase ? await checkEndpoints(context) : notChecked("Endpoints", "Postgres");
    return [...postgres, ...redis, ...providers, ...endpoints];
  } finally {
    await context.close();
  }
}

export async function doctor({ json }: Format): Promise<void> {
  const { checks, sound } = checkSettings(adminEnvironment());
  checks.push(...(await checkConnections(sound)));
  if (checks.some(({ status }) => status === "fault")) process.exitCode = 1;
  if (json) return printJson(checks);
  for (const { status, subject, detail, fix } of checks) {
    say(`${(status === "ok" ? status : status.toUpperCase()).padEnd(8)}${subject}: ${detail}`);
    if (fix) say(`        ${fix}`);
  }
}
