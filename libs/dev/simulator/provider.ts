import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Chain } from "./chain.ts";
import { type Reply, Responder, RPC_PATH } from "./responder.ts";

export type { Faults, WireRecord } from "./faults.ts";

export interface Provider extends Responder {
  /** Horizon's address. */
  readonly url: string;
  readonly rpcUrl: string;
  close(): Promise<void>;
}

export interface ListenOptions {
  host?: string;
  port?: number;
}

const DRIP_INTERVAL_MS = 250;

async function send(response: ServerResponse, reply: Reply): Promise<void> {
  if (reply.kind === "stall") return;
  if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
  if (reply.kind === "cut") return void response.destroy();

  const { status, headers, body, dripMs, isTruncated } = reply;
  response.writeHead(status, { ...headers, "content-length": body.length });
  if (isTruncated) return void response.write(body.subarray(0, body.length >> 1), () => response.destroy());
  const pauses = Math.ceil(dripMs / DRIP_INTERVAL_MS);
  const startOf = (piece: number): number => Math.floor((body.length * piece) / (pauses + 1));
  for (let piece = 0; piece < pauses && !response.destroyed; piece++) {
    response.write(body.subarray(startOf(piece), startOf(piece + 1)));
    await sleep(dripMs / pauses, undefined, { ref: false });
  }
  response.end(body.subarray(startOf(pauses)));
}

/** Serves a chain as Horizon and RPC on one port, by default a free one on loopback. */
export async function startProvider(
  chain: Chain,
  { host = "127.0.0.1", port = 0 }: ListenOptions = {},
): Promise<Provider> {
  const responder = new Responder(chain, Date.now);

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = responder.respond({
      method: request.method ?? "",
      url: new URL(url + request.url),
      body: await text(request),
      acceptsGzip: /\bgzip\b/.test(request.headers["accept-encoding"] ?? ""),
    });
    await send(response, reply);
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    serve(request, response).catch((error: unknown) => {
      response.writeHead(500, { "content-type": "text/plain" }).end(`The simulator failed: ${error}`);
    });
  });
  await once(server.listen(port, host), "listening");
  const url = `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;

  return Object.assign(responder, {
    url,
    rpcUrl: url + RPC_PATH,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  });
}
