import { Refusal } from "../../platform/input/refusal.ts";
import type { LiveEndpoint } from "../../store/outbox/endpoints.ts";
import type { Endpoint } from "../../store/schema/outbox.ts";
import type { SecretBox } from "./secrets.ts";

/** Where a request goes, and the credentials that it carries. */
export interface Target {
  url: URL;
  secrets: Buffer[];
  headers: Record<string, string>;
}

export type Credentials = Pick<Endpoint, "id" | "secret" | "previousSecret" | "headers">;

/** Not the id alone, so that a secret cannot be opened as headers. */
const headersOwner = (endpointId: string): string => `${endpointId} headers`;

export function sealHeaders(
  box: SecretBox,
  headers: Record<string, string>,
  endpointId: string,
): Buffer | null {
  const entries = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  if (entries.length === 0) return null;
  return box.seal(Buffer.from(JSON.stringify(Object.fromEntries(entries))), headersOwner(endpointId));
}

class WrongKey extends Refusal {}

/** Throws if no request can be made. */
function openCredentials(
  { id, secret, headers }: Credentials,
  box: SecretBox,
): { secret: Buffer; headers: Record<string, string> } {
  const openedSecret = box.open(secret, id);
  const openedHeaders = headers ? box.open(headers, headersOwner(id))?.toString() : "{}";
  if (openedSecret && openedHeaders) return { secret: openedSecret, headers: JSON.parse(openedHeaders) };
  const [what, fix] = openedSecret ? ["headers", "set them again"] : ["secret", "rotate the secret"];
  throw new WrongKey(
    "conflict",
    `SECRET_KEY does not open the ${what} of ${id}. Set SECRET_KEY_PREVIOUS to the earlier key, or ${fix}.`,
  );
}

export function targetOf(endpoint: LiveEndpoint, box: SecretBox): Target {
  const { id, url, isOverlapping, previousSecret } = endpoint;
  const { secret, headers } = openCredentials(endpoint, box);
  // A previous secret under a lost key is left out, since replacing it is how one recovers.
  const previous = isOverlapping && previousSecret && box.open(previousSecret, id);
  return { url: new URL(url), secrets: previous ? [secret, previous] : [secret], headers };
}

export function canOpen(credentials: Credentials, box: SecretBox): boolean {
  try {
    openCredentials(credentials, box);
    return true;
  } catch (error) {
    if (error instanceof WrongKey) return false;
    throw error;
  }
}

/** The columns that are still under the previous key, sealed with the current one. Nothing if there are none. */
export function resealed(
  { id, secret, previousSecret, headers }: Credentials,
  box: SecretBox,
): Partial<Credentials> | undefined {
  const changes = {
    secret: box.reseal(secret, id),
    previousSecret: previousSecret ? box.reseal(previousSecret, id) : undefined,
    headers: headers ? box.reseal(headers, headersOwner(id)) : undefined,
  };
  return Object.values(changes).some(Boolean) ? changes : undefined;
}
