import { z } from "zod";
import { extraHeaders } from "../input/headers.ts";

type ProviderHeaders = Record<string, Record<string, string>>;

const HOST_AND_PORT = /^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;

/** No message quotes the text, since a key can be in any part of what was written wrongly. */
export const providerHeaders = z.string().transform((text, context): ProviderHeaders => {
  const refuse = (message: string): never => {
    context.issues.push({ code: "custom", message, input: undefined });
    return z.NEVER;
  };
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    return refuse("must be JSON");
  }
  const byHost = z.record(z.string().regex(HOST_AND_PORT), z.unknown()).safeParse(json).data;
  if (!byHost) return refuse("must be an object whose keys are hosts, with no scheme or path");
  for (const [host, headers] of Object.entries(byHost)) {
    const [issue] = extraHeaders.safeParse(headers).error?.issues ?? [];
    if (!issue) continue;
    if (issue.path.length === 0) return refuse(`${host} must have an object of header names and values`);
    return issue.code === "invalid_key"
      ? refuse(`a name under ${host} ${issue.issues[0]?.message}`)
      : refuse(`a value under ${host} must be text of 1 to 4096 printable ASCII characters`);
  }
  return byHost as ProviderHeaders;
});

/** A default port may be written or left out. */
function isKeyOf(key: string, url: string): boolean {
  const { protocol, host } = new URL(url);
  return URL.canParse(`${protocol}//${key}`) && new URL(`${protocol}//${key}`).host === host;
}

/** Names are in lower case, so that they replace Landfall's own. */
export const headersFor = (url: string, all: ProviderHeaders = {}): Record<string, string> =>
  Object.fromEntries(
    Object.entries(all)
      .flatMap(([key, headers]) => (isKeyOf(key, url) ? Object.entries(headers) : []))
      .map(([name, value]) => [name.toLowerCase(), value]),
  );

export const unmatchedKeys = (urls: string[], all: ProviderHeaders = {}): string[] =>
  Object.keys(all).filter((key) => !urls.some((url) => isKeyOf(key, url)));
