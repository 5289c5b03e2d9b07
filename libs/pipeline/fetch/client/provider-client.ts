import { setMaxListeners } from "node:events";
import { unescape as percentDecode } from "node:querystring";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import { describeError } from "../../../platform/log/errors.ts";
import { withoutKeysOf } from "../../../platform/log/redact.ts";
import type { Clock } from "../../../platform/loop/clock.ts";
import { Budget, type BudgetSettings, type Urgency } from "./budget.ts";
import { type HttpResponse, type Transport, TransportError } from "./transport.ts";

/** A ledger's interval and this, together, keep a takeover under fifteen seconds. */
const SILENCE_TIMEOUT_MS = 7000;
const TOTAL_TIMEOUT_MS = 60_000;
/** Where there is another provider, the tip waits no longer than this for a turn, and an answer that takes longer is slow. */
const SLOW_MS = 3000;
const MAX_LONE_WAIT_MS = 15_000;
const MIN_SCALE = 1 / 4096;
/** Shorter words of a header's value are not keys, and would blot out the rest of a message. */
const MIN_SECRET_LENGTH = 4;

/** Its message names the provider by host alone, since a URL's path or query may hold a key. */
export class ProviderError extends Error {
  constructor(
    client: { name: string },
    problem: string,
    readonly kind?: "timeout" | "too_large" | "rate_limited",
  ) {
    super(`${client.name} ${problem}`);
  }
}

export function requireNetwork(client: ProviderClient, shown: unknown, passphrase: string): void {
  if (shown === passphrase) return;
  const quoted = JSON.stringify(String(shown).slice(0, 100));
  throw new ProviderError(client, `is on another network: its passphrase is ${quoted}`);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Horizon's own way to say that it does not have something. Any proxy in front of it can answer 404 too. */
const isHorizonDenial = (body: unknown): boolean =>
  isFields(body) && /\/horizon-errors\/(not_found|before_history)$/.test(String(body.type));

interface Options {
  budget: BudgetSettings;
  transport: Transport;
  headers: Record<string, string>;
  isOnlyOne: boolean;
}

/** One provider's URL: its budget, its timeouts, and how large a page it can serve. */
export class ProviderClient {
  readonly budget: Budget;
  readonly clock: Clock;
  requests = 0;
  readonly #url: URL;
  readonly #closing = new AbortController();
  /** For each kind of page, at the tip and behind it: its share of the usual size, and the last share that failed. */
  readonly #sizes = new Map<string, { scale: number; failedAt: number }>();
  #pageTimeouts = 0;
  #slowRequest: { path: string; body?: string; isRetrying?: boolean } | undefined;

  constructor(
    url: string,
    readonly name: string,
    private readonly options: Options,
  ) {
    // Every request that waits for its turn listens.
    setMaxListeners(0, this.#closing.signal);
    this.#url = new URL(url);
    this.clock = options.budget.clock;
    this.budget = new Budget(this.#url.href, options.budget, this.#closing.signal);
  }

  get isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  get isLimited(): boolean {
    return this.budget.limitedUntil - this.clock.now() > SLOW_MS;
  }

  /** Until `retrySlowRequest` has had a quick answer. */
  get isSlow(): boolean {
    return this.#slowRequest !== undefined;
  }

  /** Returns the body of a 200, or nothing if Horizon says that it does not have that. Anything else throws. */
  get(path: string, query: Record<string, string> = {}, urgency: Urgency = "tip"): Promise<unknown> {
    const search = [this.#url.search.slice(1), String(new URLSearchParams(query))].filter(Boolean).join("&");
    return this.#request(
      `${this.#url.pathname.replace(/\/+$/, "")}${path}${search && `?${search}`}`,
      urgency,
    );
  }

  post(body: object, urgency: Urgency = "tip"): Promise<unknown> {
    return this.#request(this.#url.pathname + this.#url.search, urgency, JSON.stringify(body));
  }

  /**
   * Asks for a page whose sizes shrink when the provider finds one too heavy, and grow back slowly. Anyone
   * can make records large, and they must not stop a stream. A timeout is thrown, so that another is tried.
   */
  async page<Result>(
    name: string,
    urgency: Urgency,
    request: (scaled: (size: number) => number) => Promise<Result>,
  ): Promise<Result> {
    const key = `${name} ${urgency === "tip"}`;
    const learnt = this.#sizes.get(key) ?? { scale: 1, failedAt: Number.POSITIVE_INFINITY };
    const { scale } = learnt;
    this.#sizes.set(key, learnt);
    try {
      const result = await request((size) => Math.min(size, Math.max(2, Math.ceil(size * scale))));
      // Each timeout costs seconds, so a size near one that has failed is approached slowly.
      learnt.scale = Math.min(1, learnt.scale * (learnt.scale < learnt.failedAt / 2 ? 1.2 : 1.05));
      this.#pageTimeouts = 0;
      return result;
    } catch (error) {
      const kind = error instanceof ProviderError && error.kind;
      if (kind === "timeout") this.#pageTimeouts++;
      if ((kind !== "timeout" && kind !== "too_large") || scale <= MIN_SCALE) throw error;
      Object.assign(learnt, { scale: Math.min(learnt.scale, scale / 4), failedAt: scale });
      if (kind === "timeout") throw error;
      return this.page(name, urgency, request);
    }
  }

  /** Its head may be quick while its pages are not, so the very request that was slow is tried. */
  async retrySlowRequest(): Promise<void> {
    const slow = this.#slowRequest;
    if (!slow || slow.isRetrying) return;
    slow.isRetrying = true;
    await this.#send(slow.path, "tip", slow.body).catch(() => {});
    if (this.#slowRequest === slow) this.#slowRequest = undefined;
  }

  withoutKeys(text: string): string {
    return Object.values(this.options.headers)
      .flatMap((value) => [value, ...value.split(/[ ,;=]+/)])
      .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
      .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), withoutKeysOf(this.#url, text));
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.options.transport.close();
  }

  async #request(path: string, urgency: Urgency, body?: string): Promise<unknown> {
    const { status, body: text } = await this.#send(path, urgency, body);
    const isMissing = !body && (status === 404 || status === 410);
    if (status !== 200 && !isMissing) {
      const kind = status === 429 ? "rate_limited" : status === 504 ? "timeout" : undefined;
      throw new ProviderError(this, `answered ${status}`, kind);
    }
    const parsed = parseJson(text);
    if (isMissing && isHorizonDenial(parsed)) return undefined;
    if (isMissing) throw new ProviderError(this, `answered ${status}, and not as Horizon does`);
    if (parsed === undefined) throw new ProviderError(this, "sent something other than JSON");
    return parsed;
  }

  async #send(path: string, urgency: Urgency, body?: string): Promise<HttpResponse> {
    const { isOnlyOne, transport } = this.options;
    if (!(await this.budget.take(urgency, isOnlyOne ? MAX_LONE_WAIT_MS : SLOW_MS)))
      throw new ProviderError(this, "has no requests left for now", "rate_limited");
    this.requests++;
    const hasAlternative = urgency === "tip" && !isOnlyOne;
    const sentAt = this.clock.now();
    let response: HttpResponse | undefined;
    try {
      response = await transport.send({
        origin: this.#url.origin,
        path,
        body,
        headers: this.#headers(body),
        // With nowhere else to turn, a provider whose pages time out is given longer.
        silenceTimeoutMs: SILENCE_TIMEOUT_MS * (isOnlyOne ? Math.min(4, 2 ** this.#pageTimeouts) : 1),
        totalTimeoutMs: hasAlternative && !this.isSlow ? SILENCE_TIMEOUT_MS : TOTAL_TIMEOUT_MS,
      });
      return response;
    } catch (error) {
      const kind = error instanceof TransportError ? error.kind : undefined;
      throw new ProviderError(
        this,
        `${kind === "too_large" ? "" : "did not answer: "}${describeError(error)}`,
        kind,
      );
    } finally {
      this.budget.note(response);
      if (hasAlternative && this.clock.now() - sentAt > SLOW_MS) this.#slowRequest = { path, body };
    }
  }

  #headers(body: string | undefined): Record<string, string> {
    const { username, password } = this.#url;
    const login = Buffer.from(percentDecode(`${username}:${password}`)).toString("base64");
    return {
      accept: "application/json",
      "user-agent": "landfall",
      ...(body && { "content-type": "application/json" }),
      ...((username || password) && { authorization: `Basic ${login}` }),
      ...this.options.headers,
    };
  }
}
