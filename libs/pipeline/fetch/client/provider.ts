import { unescape as percentDecode } from "node:querystring";
import { type Dispatcher, errors } from "undici";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import { describeError } from "../../../platform/log/errors.ts";
import { withoutKeysOf } from "../../../platform/log/redact.ts";
import { pause } from "../../../platform/loop/loop.ts";
import { type ProxySettings, providerAgent } from "./agent.ts";
import { Budget, type BudgetSettings, TIP_TIMEOUT_MS, type Urgency } from "./budget.ts";

export const MAX_RESPONSE_BYTES = 16 * 2 ** 20;

/** A ledger's interval and this, together, keep a takeover under fifteen seconds. */
const SILENCE_TIMEOUT_MS = 7000;
const TOTAL_TIMEOUT_MS = 60_000;
const DEFAULT_RATE_LIMIT_WAIT_S = 5;
const MAX_RATE_LIMIT_WAIT_S = 3600;
/** Timers and clocks round to the millisecond, and a request that is that much early is refused. */
const LIMIT_MARGIN_MS = 10;

/** Its message names the provider by host alone, since a URL's path or query may hold a key. */
export class ProviderError extends Error {
  constructor(
    provider: { name: string },
    problem: string,
    readonly isTooLarge = false,
  ) {
    super(`${provider.name} ${problem}`);
  }
}

export function requireNetwork(provider: Provider, shown: unknown, passphrase: string): void {
  if (shown === passphrase) return;
  throw new ProviderError(
    provider,
    `is on another network: its passphrase is ${JSON.stringify(String(shown).slice(0, 100))}`,
  );
}

type Headers = Dispatcher.ResponseData["headers"];

const numberIn = (header: Headers[string]): number | undefined =>
  typeof header === "string" && /^\d+$/.test(header) ? Number(header) : undefined;

/** Horizon's own way to say that it does not have something. Any proxy in front of it can answer 404 too. */
const isHorizonDenial = (body: unknown): boolean =>
  isFields(body) && /\/horizon-errors\/(not_found|before_history)$/.test(String(body.type));

/** Shorter words of a header's value are not keys, and would blot out the rest of a message. */
const MIN_SECRET_LENGTH = 4;

/** One provider's URL: timeouts, the size limit and its rate limit. */
export class Provider {
  readonly budget: Budget;
  requests = 0;
  /** Nothing is sent before this time, at the provider's request. */
  limitedUntil = 0;
  /** With nowhere else to turn, a request that timed out is given longer the next time. */
  isOnlyOne = false;
  readonly #url: URL;
  readonly #closing = new AbortController();
  readonly #agent: Dispatcher;
  readonly #extraHeaders: Record<string, string>;
  #slow = { request: "", timeoutMs: SILENCE_TIMEOUT_MS };

  constructor(
    url: string,
    readonly name: string,
    budget: BudgetSettings,
    { proxies, headers }: { proxies: ProxySettings; headers: Record<string, string> },
  ) {
    this.#agent = providerAgent(proxies, SILENCE_TIMEOUT_MS, MAX_RESPONSE_BYTES);
    this.#extraHeaders = headers;
    this.#url = new URL(url);
    this.budget = new Budget(this.#url.href, budget, this.#closing.signal);
  }

  get isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** Returns the body of a 200, or nothing if Horizon says that it does not have that. Anything else throws. */
  get(path: string, query: Record<string, string> = {}, urgency: Urgency = "tip"): Promise<unknown> {
    const search = [this.#url.search.slice(1), new URLSearchParams(query).toString()]
      .filter(Boolean)
      .join("&");
    return this.#send(
      `${this.#url.pathname.replace(/\/+$/, "")}${path}${search && `?${search}`}`,
      undefined,
      urgency,
    );
  }

  post(body: object, urgency: Urgency = "tip"): Promise<unknown> {
    return this.#send(this.#url.pathname + this.#url.search, JSON.stringify(body), urgency);
  }

  withoutKeys(text: string): string {
    return Object.values(this.#extraHeaders)
      .flatMap((value) => [value, ...value.split(/[ ,;=]+/)])
      .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
      .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), withoutKeysOf(this.#url, text));
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#agent.destroy();
  }

  async #send(path: string, body: string | undefined, urgency: Urgency): Promise<unknown> {
    await this.#waitForTurn(urgency);
    this.requests++;
    const request = path + (body ?? "");
    const timeoutMs = request === this.#slow.request ? this.#slow.timeoutMs : SILENCE_TIMEOUT_MS;
    // Not `AbortSignal.timeout`, whose signal and timer would outlive each request by a minute.
    const overdue = new AbortController();
    const timer = setTimeout(
      () => overdue.abort(new Error(`not done within ${TOTAL_TIMEOUT_MS} ms`)),
      TOTAL_TIMEOUT_MS,
    );
    try {
      const response = await this.#agent.request({
        origin: this.#url.origin,
        method: body ? "POST" : "GET",
        path,
        body,
        headers: this.#headers(body),
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
        signal: overdue.signal,
      });
      const status = response.statusCode;
      this.#heedRateLimit(status, response.headers);
      if (request === this.#slow.request) this.#slow.request = "";
      if (status === 200) return await response.body.json();
      if (!body && (status === 404 || status === 410)) {
        if (isHorizonDenial(await response.body.json().catch(() => undefined))) return undefined;
        throw new ProviderError(this, `answered ${status}, and not as Horizon does`);
      }
      await response.body.dump();
      throw new ProviderError(this, `answered ${status}`);
    } catch (error) {
      if (error instanceof ProviderError) throw error;
      if (error instanceof SyntaxError) throw new ProviderError(this, "sent something other than JSON");
      if (error instanceof errors.ResponseExceededMaxSizeError)
        throw new ProviderError(this, `sent more than ${MAX_RESPONSE_BYTES} bytes`, true);
      if (error instanceof errors.HeadersTimeoutError && this.isOnlyOne && request.includes("cursor")) {
        this.#slow = { request, timeoutMs: Math.min(timeoutMs * 2, 4 * SILENCE_TIMEOUT_MS) };
      }
      throw new ProviderError(this, `did not answer: ${describeError(error)}`);
    } finally {
      clearTimeout(timer);
    }
  }

  async #waitForTurn(urgency: Urgency): Promise<void> {
    const isTooLong = this.limitedUntil - Date.now() > TIP_TIMEOUT_MS;
    if (isTooLong || !(await this.budget.take(urgency)))
      throw new ProviderError(this, "has no requests left for now");
    const waitMs = this.limitedUntil + LIMIT_MARGIN_MS - Date.now();
    if (waitMs > 0) await pause(waitMs, this.#closing.signal);
  }

  #headers(body: string | undefined): Record<string, string> {
    const { username, password } = this.#url;
    const login = Buffer.from(percentDecode(`${username}:${password}`)).toString("base64");
    return {
      accept: "application/json",
      "user-agent": "landfall",
      ...(body && { "content-type": "application/json" }),
      ...((username || password) && { authorization: `Basic ${login}` }),
      ...this.#extraHeaders,
    };
  }

  #heedRateLimit(status: number, headers: Headers): void {
    const limit = numberIn(headers["x-ratelimit-limit"]);
    const resetS = numberIn(headers["x-ratelimit-reset"]);
    if (limit !== undefined) this.budget.noteLimit(limit);
    // Reset is when the whole burst is back. One request's worth comes back much sooner.
    const oneRequestS = limit && resetS !== undefined ? Math.max(1, resetS / limit) : resetS;
    let waitS = 0;
    if (status === 429) waitS = numberIn(headers["retry-after"]) ?? resetS ?? DEFAULT_RATE_LIMIT_WAIT_S;
    else if (headers["x-ratelimit-remaining"] === "0") waitS = oneRequestS ?? 1;
    if (waitS === 0) return;
    this.limitedUntil = Math.max(
      this.limitedUntil,
      Date.now() + Math.min(waitS, MAX_RATE_LIMIT_WAIT_S) * 1000,
    );
  }
}
