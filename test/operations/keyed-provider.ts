import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "../support/concurrently.ts";

export const PATH_KEY = "pathKey-4f1d9c27";
export const QUERY_KEY = "queryKey%2B8be0%3D";
export const ANY_KEY = /pathKey|4f1d9c27|queryKey|8be0/;

/** A paid provider in front of the simulator: it serves only requests that carry both keys exactly. */
export async function startKeyedProvider(simulator) {
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    const [, path, query = ""] =
      new RegExp(`^/v2/${PATH_KEY}(/[^?]*)\\?apikey=${QUERY_KEY}(?:&(.*))?$`).exec(request.url) ?? [];
    if (!path) provider.unkeyed.push(request.url);
    if (!path) return void response.writeHead(401).end();
    if (provider.answer) return void provider.answer(request, response);
    try {
      const answer = await fetch(`${simulator.url}${path}?${query}`, {
        method: request.method,
        body: body || undefined,
      });
      // Horizon's links lead back through the address that it was asked at.
      const relinked = (await answer.text()).replaceAll(simulator.url, `${origin}/v2/${PATH_KEY}`);
      response.writeHead(answer.status).end(relinked);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const origin = `http://127.0.0.1:${server.address().port}`;
  const provider = {
    STELLAR_HORIZON_URL: `${origin}/v2/${PATH_KEY}?apikey=${QUERY_KEY}`,
    STELLAR_SOROBAN_RPC_URL: `${origin}/v2/${PATH_KEY}/rpc?apikey=${QUERY_KEY}`,
    /** The requests that were turned away. */
    unkeyed: [],
    /** Set it to answer in the simulator's place. */
    answer: undefined,
  };
  return provider;
}
