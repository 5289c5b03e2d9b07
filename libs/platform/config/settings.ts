import ipaddr from "ipaddr.js";
import ms, { type StringValue } from "ms";
import { z } from "zod";
import { knownNetwork, passphraseOf } from "../../domain/stellar/networks.ts";
import { fieldErrorsOf, refuseField, refuseFields } from "../input/refusal.ts";
import { providerHeaders, unmatchedKeys } from "./provider-headers.ts";

const url = (protocols: string[]): z.ZodString =>
  z.string().refine((text) => URL.canParse(text) && protocols.includes(new URL(text).protocol.slice(0, -1)), {
    error: `must be a URL starting with ${protocols.map((protocol) => `${protocol}://`).join(" or ")}`,
  });

export const providerUrl = url(["https", "http"]);

const listOf = <Item extends z.ZodType<unknown, string>>(item: Item): z.ZodType<z.output<Item>[], string> =>
  z
    .string()
    .transform((text): z.input<Item>[] =>
      text
        .split(",")
        .map((part) => part.trim() as z.input<Item>)
        .filter(Boolean),
    )
    .pipe(z.array(item));

const wholeNumber = (min: number, max: number): z.ZodType<number, string> =>
  z
    .string()
    .refine((text) => /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max, {
      error: `must be a whole number from ${min} to ${max}`,
    })
    .transform(Number);

/** A unit is required, because a bare 5 could mean seconds as well as milliseconds. */
const durationMs = z
  .string()
  .regex(/^\d{1,6}(\.\d+)?(ms|s|m|h|d)$/, "must be a number with a unit (ms, s, m, h or d), such as 30s")
  .transform((text) => ms(text as StringValue))
  .refine((value) => value > 0, "must be longer than zero");

const network = z
  .string()
  // Every passphrase in use has several words, so one word is a misspelt name.
  .refine(
    (text) => knownNetwork(text) || text.includes(" "),
    "must be pubnet, testnet or a network passphrase",
  )
  .transform(passphraseOf);

const cidr = z
  .string()
  .refine((text) => ipaddr.isValidCIDR(text), "must be ranges such as 10.0.0.0/8 or fd00::/8")
  .transform((text) => ipaddr.parseCIDR(text));

const secretKey = z.string().min(32, "must be at least 32 characters").optional();

const proxyUrl = url(["http", "https"]).optional();

export const settingsSchema = z.object({
  DATABASE_URL: url(["postgres", "postgresql"]).optional().describe("Postgres 15 or later."),
  REDIS_URL: url(["redis", "rediss"]).optional().describe("Redis 7 or later, or Valkey."),
  QUEUE_PREFIX: z
    .string()
    .regex(/^[\w.-]{1,64}$/, "must be 1 to 64 letters, digits and . _ -")
    .optional()
    .describe("Starts the queues' keys in Redis. Unset, it is made from an id in the database."),
  STELLAR_NETWORK: network
    .optional()
    .describe("`pubnet`, `testnet` or a passphrase. Checked against every provider and the database."),
  STELLAR_HORIZON_URL: listOf(providerUrl)
    .prefault("")
    .describe("Horizon providers, comma-separated in order of preference."),
  STELLAR_SOROBAN_RPC_URL: listOf(providerUrl)
    .prefault("")
    .describe("RPC providers, comma-separated in order of preference."),
  PROVIDER_HEADERS: providerHeaders
    .optional()
    .describe(
      'JSON, from a provider\'s host and port to its headers: `{"rpc.example.com":{"x-api-key":"..."}}`.',
    ),
  HTTPS_PROXY: z.string().optional().describe("The proxy for `https://` providers."),
  HTTP_PROXY: z
    .string()
    .optional()
    .describe("The proxy for `http://` providers, and for all if `HTTPS_PROXY` is unset."),
  NO_PROXY: z.string().optional().describe("Providers to reach directly, comma-separated."),
  API_TOKEN: z
    .string()
    .regex(/^[\x21-\x7e]+$/, "must be printable ASCII without spaces, to fit in a header")
    .optional()
    .describe("Bearer token for the API, and password for the pages."),
  SECRET_KEY: secretKey.describe("32 or more characters. Encrypts webhook secrets and headers at rest."),
  SECRET_KEY_PREVIOUS: secretKey.describe("The key that `SECRET_KEY` replaces, while it is being rotated."),
  HOST: z
    .union([z.hostname(), z.ipv6()], "must be a host name or IP address")
    .prefault("127.0.0.1")
    .describe("Where a process serves health and, for `api`, everything else."),
  PORT: wholeNumber(0, 65535).prefault("8080").describe("The port for that. 0 takes a free one."),
  POLL_INTERVAL_MS: wholeNumber(10, 600_000)
    .optional()
    .describe("A fixed wait at the tip. Unset, polls are timed to ledger closes."),
  CONFIRMATION_DEPTH: wholeNumber(0, 100_000)
    .prefault("0")
    .describe("Ledgers that a deposit stays `pending`. None, since closed ledgers are final."),
  PROVIDER_REQUESTS_PER_HOUR: wholeNumber(0, 2 ** 31)
    .optional()
    .describe(
      "Each provider's budget, over all processes; 0 is no budget. Unset, it is learnt from the provider's rate-limit headers and 429s.",
    ),
  PROVIDER_BURST: wholeNumber(1, 100_000)
    .prefault("100")
    .describe("Requests of that budget that may go at once."),
  BACKFILL_CONCURRENCY: wholeNumber(1, 64)
    .prefault("10")
    .describe("Ranges of history that one poller reads side by side."),
  WORKER_CONCURRENCY: wholeNumber(1, 8)
    .prefault("3")
    .describe("Jobs that one attributor or store-writer works on at once."),
  WEBHOOK_ALLOW_CIDRS: listOf(cidr)
    .prefault("")
    .describe("Private, loopback or link-local ranges that endpoints may be in, comma-separated."),
  WEBHOOK_PROXY_URL: proxyUrl.describe("The proxy for receivers. `HTTPS_PROXY` does not apply to them."),
  WEBHOOK_RETRY_SCHEDULE: listOf(durationMs)
    .prefault("5s,30s,2m,10m,30m,1h,2h,4h,8h,16h,20h,20h")
    .describe("Waits between attempts at one delivery. Each varies by up to a tenth."),
  WEBHOOK_TIMEOUT: durationMs.prefault("10s").describe("How long one attempt may take."),
  WEBHOOK_CONCURRENCY: wholeNumber(1, 1000)
    .prefault("64")
    .describe("Requests that one dispatcher keeps open to one endpoint."),
  WEBHOOK_PROBE_INTERVAL: durationMs
    .prefault("30s")
    .describe("How often an endpoint whose last attempt failed is tried, whatever the schedule says."),
  WEBHOOK_DRAIN_RATE: wholeNumber(1, 100_000)
    .prefault("200")
    .describe("Deliveries a second from an endpoint's backlog after an outage, over all dispatchers."),
  WEBHOOK_ATTEMPT_RETENTION: durationMs.prefault("30d").describe("How long attempt logs are kept."),
  INDEXER_LEDGER_GAP_WARNING: wholeNumber(0, 2 ** 31)
    .prefault("10")
    .describe("Ledgers that a stream may trail the network before health is degraded. 0 switches it off."),
  INDEXER_CURSOR_STALE_AGE_WARNING_MS: wholeNumber(0, 2 ** 31)
    .prefault("300000")
    .describe("How long a stream's cursor may stand still before health is degraded. 0 switches it off."),
  INDEXER_HEARTBEAT_STALE_THRESHOLD_MS: wholeNumber(3000, 2 ** 31)
    .prefault("300000")
    .describe("How long a service may be silent before health is degraded."),
  LOG_LEVEL: z
    .enum(["trace", "debug", "info", "warn", "error", "fatal", "silent"], {
      error: "must be trace, debug, info, warn, error, fatal or silent",
    })
    .prefault("info")
    .describe("One of pino's levels."),
});

export type Settings = z.output<typeof settingsSchema>;
export type Environment = Record<string, string | undefined>;

/** The settings that have no default. Each command and service names those it needs. */
type NeededSetting = "DATABASE_URL" | "REDIS_URL" | "STELLAR_NETWORK" | "API_TOKEN" | "SECRET_KEY";
export type Need = NeededSetting | "PROVIDER";

const NOT_SET = "is not set";

/** These are shared with other programs, which also take them in lower case. */
const PROXY_VARIABLES = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

export function loadSettings(environment: Environment, needs: readonly Need[]): Settings {
  // An empty variable is how Compose and Kubernetes templates say "unset".
  const given = Object.fromEntries(
    Object.keys(settingsSchema.shape).map((name) => [name, environment[name]?.trim() || undefined]),
  );
  for (const name of PROXY_VARIABLES) given[name] ??= environment[name.toLowerCase()]?.trim() || undefined;
  const result = settingsSchema.safeParse(given);
  const errors = [
    ...[...new Set(needs)].flatMap((need) => {
      const names = need === "PROVIDER" ? ["STELLAR_HORIZON_URL", "STELLAR_SOROBAN_RPC_URL"] : [need];
      return names.some((name) => given[name]) ? [] : { field: names.join(" or "), message: NOT_SET };
    }),
    ...(result.error ? fieldErrorsOf(result.error) : []),
  ];
  if (result.success && needs.includes("PROVIDER")) {
    const { STELLAR_HORIZON_URL, STELLAR_SOROBAN_RPC_URL, PROVIDER_HEADERS } = result.data;
    const urls = [...STELLAR_HORIZON_URL, ...STELLAR_SOROBAN_RPC_URL];
    const hosts = [...new Set(urls.map((each) => new URL(each).host))].join(", ") || "none";
    for (const key of unmatchedKeys(urls, PROVIDER_HEADERS))
      errors.push({ field: "PROVIDER_HEADERS", message: `${key} matches no provider. Those set: ${hosts}` });
  }
  if (!result.success || errors.length > 0) throw refuseFields(errors);
  return result.data;
}

export function needed(settings: Settings, name: NeededSetting): string {
  const value = settings[name];
  if (value === undefined) throw refuseField(name, NOT_SET);
  return value;
}
