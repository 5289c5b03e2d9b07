import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** Makes a server seem distant, by holding back whatever it answers. Returns the URL to use instead. */
export async function startDelayProxy(url: string, delayMs: number): Promise<{ url: string; close(): void }> {
  const target = new URL(url);
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    client.pipe(upstream);
    upstream.on("data", (chunk) => setTimeout(() => client.write(chunk), delayMs));
    for (const socket of [client, upstream]) sockets.add(socket.on("error", () => {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxied = new URL(url);
  proxied.port = String((server.address() as AddressInfo).port);
  return {
    url: proxied.href,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
