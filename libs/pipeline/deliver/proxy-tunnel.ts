import type { LookupAddress } from "node:dns";
import type { Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { Client } from "undici";
import { describeError } from "../../platform/log/errors.ts";

const MAX_ADDRESSES = 3;

export class ProxyFailed extends Error {}

async function connectThrough(proxy: URL, authority: string, timeoutMs: number): Promise<Socket> {
  const login = Buffer.from(percentDecode(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = { host: authority, ...(proxy.username && { "proxy-authorization": `Basic ${login}` }) };
  const client = new Client(proxy.origin, { connectTimeout: timeoutMs, headersTimeout: timeoutMs });
  try {
    const { socket, statusCode } = await client.connect({ path: authority, headers });
    socket.on("error", () => {});
    if (statusCode >= 200 && statusCode < 300) return socket as Socket;
    socket.destroy();
    throw new Error(`it answered ${statusCode} to CONNECT`);
  } finally {
    await client.destroy();
  }
}

/**
 * Opens a tunnel to the first of these addresses that the proxy reaches. Undici's ProxyAgent would pass on
 * the host's name, which the proxy could resolve to an address that was never checked.
 */
export async function openTunnel(
  proxy: URL,
  addresses: LookupAddress[],
  port: string,
  timeoutMs: number,
): Promise<Socket> {
  // IPv4 first, since many proxies have no route for IPv6.
  const candidates = addresses.toSorted((a, b) => a.family - b.family).slice(0, MAX_ADDRESSES);
  let failure: unknown;
  for (const { address, family } of candidates) {
    const authority = family === 6 ? `[${address}]:${port}` : `${address}:${port}`;
    try {
      return await connectThrough(proxy, authority, Math.ceil(timeoutMs / candidates.length));
    } catch (error) {
      failure = error;
    }
  }
  throw new ProxyFailed(`the proxy opened no tunnel: ${describeError(failure)}`);
}
