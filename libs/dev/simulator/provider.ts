import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Chain } from "./chain.ts";
import { followChain } from "./chain-index.ts";
import { type Faults, RateLimiter, viewOf } from "./faults.ts";
import { History } from "./horizon/history.ts";
import { Problem } from "./horizon/problems.ts";
import { answerHorizon } from "./horizon/routes.ts";
import { Random } from "./random.ts";
import { EventLog } from "./rpc/event-log.ts";
import { answerRpc, TRANSIENT_ERRORS } from "./rpc/methods.ts";

export type { Faults, WireRecord } from "./faults.ts";

export interface Provider {
  /** Horizon's address. */
  readonly url: string;
  readonly rpcUrl: string;
  /** Read on each request. */
  faults: Faults;
  /** Requests received, answered or not. */
  requests: number;
  /** Keeps every joined payment that it renders, about 3 KB each. */
  cacheRecords: boolean;
  heal(): void;
  close(): Promise<void>;
}

export interface ListenOptions {
  host?: string;
  port?: number;
}

const RPC_PATH = "/rpc";
const HORIZON_PROBLEMS = ["server_error", "service_unavailable", "stale_history", "timeout"] as const;
const providersStarted = new WeakMap<Chain, number>();

function send(
  response: ServerResponse,
  status: number,
  body: Buffer | string,
  type = "application/json",
): void {
  const headers = { "Content-Type": `${type}; charset=utf-8`, "Content-Length": Buffer.byteLength(body) };
  response.writeHead(status, headers).end(body);
}

const sendProblem = (response: ServerResponse, { status, body }: Problem): void =>
  send(response, status, body, "application/problem+json");

/** Fails in one of the ways that any HTTP service can. */
function breakTransport(response: ServerResponse, body: Buffer | string, random: Random): void {
  const half = Buffer.from(body).subarray(0, body.length >> 1);
  random.pick<() => unknown>([
    () => response.writeHead(random.pick([500, 503, 504])).end(),
    () => response.destroy(),
    () => response.writeHead(200, { "Content-Length": body.length }).write(half, () => response.destroy()),
    () => send(response, 200, half),
  ])();
}

/** Serves a chain as Horizon and RPC on one port, by default a free one on loopback. */
export async function startProvider(
  chain: Chain,
  { host = "127.0.0.1", port = 0 }: ListenOptions = {},
): Promise<Provider> {
  // Faults draw on their own generator: the timing of requests must not change the chain's traffic.
  const ordinal = (providersStarted.get(chain) ?? 0) + 1;
  providersStarted.set(chain, ordinal);
  const random = new Random(chain.seed + ordinal * 2 ** 32);
  const history = followChain(chain, () => new History());
  const events = followChain(chain, () => new EventLog(chain.passphrase));
  let limiter = new RateLimiter();

  function serveHorizon(url: URL, response: ServerResponse, fails: boolean): void {
    const { faults, cacheRecords } = provider;
    if (faults.rateLimit) {
      const { allowed, headers } = limiter.take(faults.rateLimit);
      for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
      if (!allowed) throw new Problem("rate_limit_exceeded");
    }
    if (fails && random.chance(0.4)) throw new Problem(random.pick(HORIZON_PROBLEMS));
    const body = answerHorizon({ url, view: viewOf(chain, faults, random), history, cacheRecords });
    if (fails) breakTransport(response, body, random);
    else send(response, 200, body, "application/hal+json");
  }

  function serveRpc(posted: string, response: ServerResponse, fails: boolean): void {
    const injected = fails && random.chance(0.4) ? random.pick(TRANSIENT_ERRORS) : undefined;
    const body = answerRpc(posted, { view: viewOf(chain, provider.faults, random), events }, injected);
    if (fails && !injected) breakTransport(response, body, random);
    else send(response, 200, body);
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    provider.requests++;
    const { stallRate = 0, errorRate = 0, delayMs } = provider.faults;
    const posted = await text(request);
    if (random.chance(stallRate)) return;
    if (delayMs) await sleep(delayMs, undefined, { ref: false });
    const url = new URL(provider.url + request.url);
    const fails = random.chance(errorRate);
    if (request.method === "POST" && url.pathname === RPC_PATH) serveRpc(posted, response, fails);
    else if (request.method === "GET") serveHorizon(url, response, fails);
    else response.writeHead(405).end();
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    serve(request, response).catch((error: unknown) => {
      if (error instanceof Problem) sendProblem(response, error);
      else send(response, 500, `The simulator failed: ${error}`, "text/plain");
    });
  });
  await once(server.listen(port, host), "listening");
  const url = `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;

  const provider: Provider = {
    url,
    rpcUrl: url + RPC_PATH,
    faults: {},
    requests: 0,
    cacheRecords: false,
    heal() {
      for (const name of Object.keys(provider.faults)) delete provider.faults[name as keyof Faults];
      limiter = new RateLimiter();
    },
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  return provider;
}
