import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { onTestFinished } from "../support/concurrently.ts";

/** A CONNECT proxy that wants a login, and reaches nothing but 127.0.0.1. */
export async function startProxy() {
  const sockets = new Set();
  const server = createServer().on("connect", ({ url, headers }, client) => {
    sockets.add(client.on("error", () => {}));
    proxy.tunnels.push(url);
    const [host, port] = url.split(":");
    if (proxy.hangs) return;
    if (headers["proxy-authorization"] !== `Basic ${btoa("ann:p@ss")}`)
      return client.end("HTTP/1.1 407 No\r\n\r\n");
    if (host !== "127.0.0.1") return client.end("HTTP/1.1 502 No\r\n\r\n");
    const target = connect(Number(port), host, () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(target).pipe(client);
    });
    sockets.add(target.on("error", () => client.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    url: `http://ann:p%40ss@127.0.0.1:${server.address().port}`,
    tunnels: [],
    hangs: false,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  onTestFinished(proxy.close);
  return proxy;
}
