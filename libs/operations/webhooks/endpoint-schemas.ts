import { z } from "zod";
import { EVENT_TYPES } from "../../domain/events/event.ts";
import * as field from "../../platform/input/fields.ts";
import { extraHeaders } from "../../platform/input/headers.ts";
import type { DescribedEndpoint } from "../../store/outbox/endpoints.ts";

export const url = field
  .checked((text) => {
    if (!/^https?:\/\/[^\s\0]+$/i.test(text) || !URL.canParse(text))
      return "must be an http:// or https:// URL";
    const { username, password } = new URL(text);
    return username || password
      ? "must not hold a user name or password. Verify the signature instead"
      : undefined;
  })
  .max(2048);

/** Many servers refuse a request whose headers pass 8 KiB. */
const MAX_HEADERS_LENGTH = 6000;

const headers = extraHeaders.superRefine((given, context) => {
  const refuse = (message: string, ...path: string[]): void =>
    context.addIssue({ code: "custom", message, path });
  const seen = new Set<string>();
  for (const name of Object.keys(given)) {
    if (/^webhook-(id|timestamp|signature)$/i.test(name)) refuse("is set by Landfall", name);
    if (seen.has(name.toLowerCase())) refuse("is given twice", name);
    seen.add(name.toLowerCase());
  }
  if (Object.entries(given).flat().join("").length > MAX_HEADERS_LENGTH)
    refuse(`must be at most ${MAX_HEADERS_LENGTH} characters in all`);
});

export const endpointChanges = z
  .strictObject({
    url,
    headers: headers
      .nullable()
      .describe("Sent with every request, and never shown again. Replaces the earlier ones"),
    events: z.array(z.enum(EVENT_TYPES)).min(1).nullable().describe("Every type by default"),
    wallet: field.account.nullable(),
    contract: field.contract.nullable(),
    creator: field.address.nullable(),
  })
  .partial();

export const newEndpoint = endpointChanges.required({ url: true });

export const rotation = z.strictObject({
  overlap_seconds: z
    .int()
    .min(0)
    .max(30 * 86_400)
    .default(86_400)
    .describe("How long the old secret also signs"),
});

export const endpointView = z
  .object({
    id: z.string(),
    url: z.string(),
    events: z.array(z.string()).nullable(),
    wallet: z.string().nullable(),
    contract: z.string().nullable(),
    creator: z.string().nullable(),
    has_headers: z.boolean(),
    is_failing: z.boolean(),
    rate_limit: z.number().nullable().describe("Requests a second, while 429 or 503 answers slow it"),
    failures_since: z.string().nullable(),
    last_success_at: z.string().nullable(),
    created_at: z.string(),
  })
  .meta({ id: "Endpoint" });
export type EndpointView = z.output<typeof endpointView>;

export const endpointWithSecret = endpointView.extend({ secret: z.string().describe("Shown this once") });
export type EndpointWithSecret = z.output<typeof endpointWithSecret>;

export const presentEndpoint = (endpoint: DescribedEndpoint): EndpointView => ({
  id: endpoint.id,
  url: endpoint.url,
  events: endpoint.eventTypes,
  wallet: endpoint.wallet,
  contract: endpoint.contract,
  creator: endpoint.creator,
  has_headers: endpoint.headers !== null,
  is_failing: endpoint.isFailing,
  rate_limit: endpoint.rateLimit,
  failures_since: endpoint.failuresSince?.toISOString() ?? null,
  last_success_at: endpoint.lastSuccessAt?.toISOString() ?? null,
  created_at: endpoint.createdAt.toISOString(),
});
