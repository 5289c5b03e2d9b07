import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A fixed loopback address for whichever server `urlOf` names, as a load balancer gives. */
export async function startFront(urlOf) {
  const sockets = new Set();
  const silenced = new WeakSet();
  const server = createServer({ noDelay: true }, (socket) => {
    const url = urlOf();
    if (!url) return void socket.destroy();
    const backend = connect({ host: "127.0.0.1", port: Number(new URL(url).port), noDelay: true });
    for (const [from, to] of [
      [socket, backend],
      [backend, socket],
    ]) {
      sockets.add(from);
      from.on("error", () => {}).pipe(to);
      from.on("close", () => {
        sockets.delete(from);
        if (!silenced.has(from)) to.destroySoon();
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  /** Open connections would otherwise stay with the server that they first reached. */
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    cut,
    /** The connections that are open pass nothing on from now, not even their end. New ones work. */
    silence() {
      for (const socket of sockets) silenced.add(socket.unpipe().pause());
    },
    close() {
      server.close();
      cut();
    },
  };
}

/** A front for Postgres or Redis, with the server's own URL but for the port. New connections go to `target`. */
export async function startRelay(target) {
  const front = await startFront(() => relay.target);
  const { port } = new URL(front.url);
  const relay = { ...front, target, url: Object.assign(new URL(target), { port }).href };
  return relay;
}
