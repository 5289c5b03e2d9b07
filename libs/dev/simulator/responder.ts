import { gzipSync } from "node:zlib";
import type { Chain } from "./chain.ts";
import { followChain } from "./chain-index.ts";
import { type Faults, type View, viewOf } from "./faults.ts";
import { History } from "./horizon/history.ts";
import { Problem } from "./horizon/problems.ts";
import { answerHorizon } from "./horizon/routes.ts";
import { Random } from "./random.ts";
import { RateLimiter } from "./rate-limiter.ts";
import { EventLog } from "./rpc/event-log.ts";
import { answerRpc, TRANSIENT_ERRORS } from "./rpc/methods.ts";

export const RPC_PATH = "/rpc";
const HORIZON_PROBLEMS = ["server_error", "service_unavailable", "stale_history", "timeout"] as const;

export interface Request {
  method: string;
  url: URL;
  body?: string;
  acceptsGzip?: boolean;
}

export interface Answer {
  kind: "answer";
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: Buffer;
  /** Until the headers are sent. */
  delayMs: number;
  /** From the headers to the last byte of the body. */
  dripMs: number;
  /** The connection is cut halfway through the body. */
  isTruncated?: boolean;
}

/** A stalled connection stays open and silent. */
export type Reply = Answer | { kind: "cut"; delayMs: number } | { kind: "stall" };

function answer(status: number, body: Buffer | string = "", type = "application/json"): Answer {
  const headers = { "content-type": `${type}; charset=utf-8` };
  const bytes = typeof body === "string" ? Buffer.from(body) : body;
  return { kind: "answer", status, headers, body: bytes, delayMs: 0, dripMs: 0 };
}

const problem = ({ status, body }: Problem): Answer => answer(status, body, "application/problem+json");

const indexesOf = (chain: Chain): { history: () => History; events: () => EventLog } => ({
  history: followChain(chain, () => new History()),
  events: followChain(chain, () => new EventLog(chain.passphrase)),
});

const respondersMade = new WeakMap<Chain, number>();

/** What a provider of a chain says to each request, as Horizon and as RPC. It has no socket and no clock. */
export class Responder {
  /** Read on each request. */
  faults: Faults = {};
  /** Requests received, answered or not. */
  requests = 0;
  /** Keeps every joined payment that it renders, about 3 KB each. */
  cacheRecords = false;
  readonly #now: () => number;
  readonly #random: Random;
  #chain: Chain;
  #indexes: ReturnType<typeof indexesOf>;
  #limiter = new RateLimiter();

  /** `now` gives Unix milliseconds. */
  constructor(chain: Chain, now: () => number) {
    // Faults draw on their own generator: the timing of requests must not change the chain's traffic.
    const ordinal = (respondersMade.get(chain) ?? 0) + 1;
    respondersMade.set(chain, ordinal);
    this.#random = new Random(chain.seed + ordinal * 2 ** 32);
    this.#now = now;
    this.#chain = chain;
    this.#indexes = indexesOf(chain);
  }

  /** Serves another chain from now on. */
  follow(chain: Chain): void {
    this.#chain = chain;
    this.#indexes = indexesOf(chain);
  }

  heal(): void {
    for (const name of Object.keys(this.faults)) delete this.faults[name as keyof Faults];
    this.#limiter = new RateLimiter();
  }

  respond(request: Request): Reply {
    this.requests++;
    const { stallRate = 0, delayMs = 0, dripMs = 0, rateLimit, gzip } = this.faults;
    if (this.#random.chance(stallRate)) return { kind: "stall" };
    const limit = rateLimit && this.#limiter.take(rateLimit, this.#now());
    const reply = this.#route(request, limit?.allowed === false);
    reply.delayMs += delayMs;
    if (reply.kind === "cut") return reply;

    reply.dripMs = dripMs;
    Object.assign(reply.headers, limit?.headers);
    if (gzip && request.acceptsGzip) {
      reply.body = gzipSync(reply.body);
      reply.headers["content-encoding"] = "gzip";
    }
    return reply;
  }

  #route({ method, url, body = "" }: Request, isLimited: boolean): Exclude<Reply, { kind: "stall" }> {
    const isRpc = method === "POST" && url.pathname === RPC_PATH;
    if (!isRpc && method !== "GET") return answer(405);
    // RPC has no limiter of its own, so the refusal is a proxy's.
    if (isLimited && isRpc) return answer(429, "Too Many Requests", "text/plain");
    if (isLimited) return problem(new Problem("rate_limit_exceeded"));

    const random = this.#random;
    const fails = random.chance(this.faults.errorRate ?? 0);
    const failsInProtocol = fails && random.chance(0.4);
    const view = viewOf(this.#chain, this.faults, random, this.#now());
    const whole = isRpc ? this.#rpc(body, view, failsInProtocol) : this.#horizon(url, view, failsInProtocol);
    if (!fails || failsInProtocol || whole.status !== 200) return whole;
    // The ways in which any HTTP service can fail.
    return random.pick<Exclude<Reply, { kind: "stall" }>>([
      answer(random.pick([500, 503, 504])),
      { kind: "cut", delayMs: 0 },
      { ...whole, isTruncated: true },
      { ...whole, body: whole.body.subarray(0, whole.body.length >> 1) },
    ]);
  }

  #horizon(url: URL, view: View, fails: boolean): Answer {
    if (fails) return problem(new Problem(this.#random.pick(HORIZON_PROBLEMS)));
    try {
      const request = { url, view, history: this.#indexes.history, cacheRecords: this.cacheRecords };
      return answer(200, answerHorizon(request), "application/hal+json");
    } catch (error) {
      if (error instanceof Problem) return problem(error);
      throw error;
    }
  }

  #rpc(posted: string, view: View, fails: boolean): Answer {
    const injected = fails ? this.#random.pick(TRANSIENT_ERRORS) : undefined;
    const { body, delayMs } = answerRpc(posted, { view, events: this.#indexes.events }, injected);
    return { ...answer(200, body), delayMs };
  }
}
