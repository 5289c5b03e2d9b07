import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export interface Receiver {
  url: string;
  /** When each delivery first arrived, by its path and id. */
  arrivals: Map<string, number>;
  close(): void;
}

export async function startReceiver(delayMs = 0): Promise<Receiver> {
  const arrivals = new Map<string, number>();
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    request.resume().on("end", () => {
      const key = `${request.url} ${request.headers["webhook-id"]}`;
      if (!arrivals.has(key)) arrivals.set(key, performance.now());
      if (delayMs === 0) response.writeHead(204).end();
      else setTimeout(() => response.writeHead(204).end(), delayMs).unref();
    });
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    arrivals,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
