import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

/** A fixed loopback address for whichever server `urlOf` names, as a load balancer gives. */
export async function startFront(urlOf) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (socket) => {
    const url = urlOf();
    if (!url) return void socket.destroy();
    sockets.add(socket);
    const backend = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
    pipeline(socket, backend, socket, () => sockets.delete(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  /** Open connections would otherwise stay with the server that they first reached. */
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    cut,
    close() {
      server.close();
      cut();
    },
  };
}
