import { Agent, type Dispatcher, errors } from "undici";
import { describeError } from "../runtime/redact.ts";

export const MAX_RESPONSE_BYTES = 16 * 2 ** 20;

const SILENCE_TIMEOUT_MS = 8000;
const TOTAL_TIMEOUT_MS = 60_000;
const DEFAULT_RATE_LIMIT_WAIT_S = 5;
const MAX_RATE_LIMIT_WAIT_S = 3600;

/** Its message names the provider by host alone, since a URL's path or query may hold a key. */
export class ProviderError extends Error {
  constructor(
    provider: { name: string },
    problem: string,
    readonly reason?: "too_large" | "wrong_network",
  ) {
    super(`${provider.name} ${problem}`);
  }
}

export interface Answer {
  status: number;
  body: unknown;
}

type Headers = Dispatcher.ResponseData["headers"];

const secondsIn = (header: Headers[string]): number | undefined =>
  typeof header === "string" && /^\d+$/.test(header) ? Number(header) : undefined;

/** One provider's URL: timeouts, the size limit and its rate limit. */
export class Provider {
  /** Nothing is sent before this time, at the provider's request. */
  limitedUntil = 0;
  readonly #url: URL;
  readonly #agent = new Agent({
    connectTimeout: SILENCE_TIMEOUT_MS,
    headersTimeout: SILENCE_TIMEOUT_MS,
    bodyTimeout: SILENCE_TIMEOUT_MS,
    maxResponseSize: MAX_RESPONSE_BYTES,
  });

  constructor(
    url: string,
    readonly name: string,
  ) {
    this.#url = new URL(url);
  }

  /** Returns a 200, or one of the statuses that mean "I do not have that". Anything else throws. */
  get(path: string, query: Record<string, string> = {}): Promise<Answer> {
    const search = [this.#url.search.slice(1), new URLSearchParams(query).toString()]
      .filter(Boolean)
      .join("&");
    return this.#send("GET", `${this.#url.pathname.replace(/\/+$/, "")}${path}${search && `?${search}`}`);
  }

  post(body: object): Promise<Answer> {
    return this.#send("POST", this.#url.pathname + this.#url.search, JSON.stringify(body));
  }

  get isClosed(): boolean {
    return this.#agent.destroyed;
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }

  async #send(method: "GET" | "POST", path: string, body?: string): Promise<Answer> {
    if (Date.now() < this.limitedUntil) throw new ProviderError(this, "is rate-limiting us");
    try {
      const response = await this.#agent.request({
        origin: this.#url.origin,
        method,
        path,
        body,
        headers: this.#headers(method),
        signal: AbortSignal.timeout(TOTAL_TIMEOUT_MS),
      });
      const status = response.statusCode;
      this.#heedRateLimit(status, response.headers);
      if (status === 200) return { status, body: await response.body.json() };
      await response.body.dump();
      if (status === 404 || status === 410) return { status, body: undefined };
      throw new ProviderError(this, `answered ${status}`);
    } catch (error) {
      if (error instanceof ProviderError) throw error;
      if (error instanceof SyntaxError) throw new ProviderError(this, "sent something other than JSON");
      if (error instanceof errors.ResponseExceededMaxSizeError) {
        throw new ProviderError(this, `sent more than ${MAX_RESPONSE_BYTES} bytes`, "too_large");
      }
      throw new ProviderError(this, `did not answer: ${describeError(error)}`);
    }
  }

  #headers(method: string): Record<string, string> {
    const { username, password } = this.#url;
    const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
    return {
      accept: "application/json",
      "user-agent": "landfall",
      ...(method === "POST" && { "content-type": "application/json" }),
      ...((username || password) && { authorization: `Basic ${login}` }),
    };
  }

  #heedRateLimit(status: number, headers: Headers): void {
    const limit = secondsIn(headers["x-ratelimit-limit"]);
    const resetS = secondsIn(headers["x-ratelimit-reset"]);
    // Reset is when the whole burst is back. One request's worth comes back much sooner.
    const oneRequestS = limit && resetS !== undefined ? Math.max(1, resetS / limit) : resetS;
    let waitS = 0;
    if (status === 429) waitS = secondsIn(headers["retry-after"]) ?? resetS ?? DEFAULT_RATE_LIMIT_WAIT_S;
    else if (headers["x-ratelimit-remaining"] === "0") waitS = oneRequestS ?? 1;
    this.limitedUntil = Math.max(
      this.limitedUntil,
      Date.now() + Math.min(waitS, MAX_RATE_LIMIT_WAIT_S) * 1000,
    );
  }
}

export function requireNetwork(provider: Provider, shown: unknown, passphrase: string): void {
  if (shown === passphrase) return;
  throw new ProviderError(
    provider,
    `is on another network: its passphrase is ${JSON.stringify(String(shown).slice(0, 100))}`,
    "wrong_network",
  );
}
