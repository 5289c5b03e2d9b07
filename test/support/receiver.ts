import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { onTestFinished } from "./concurrently.ts";

export function isSignedBy(secret, { raw, headers }) {
  try {
    new Webhook(secret).verify(raw, headers);
    return true;
  } catch {
    return false;
  }
}

/** A webhook receiver on loopback, registered as an endpoint with these fields if a world is given. */
export async function startReceiver(world, fields = {}) {
  const server = createServer(async (incoming, response) => {
    const raw = await text(incoming).catch(() => undefined);
    if (raw === undefined) return;
    const { headers, url: path } = incoming;
    const verified = isSignedBy(receiver.secret, { raw, headers });
    const request = { path, headers, raw, event: JSON.parse(raw), verified, at: Date.now(), status: null };
    receiver.requests.push(request);
    const answer = await receiver.answer(request, response);
    if (answer === undefined) return;
    const reply = typeof answer === "number" ? { status: answer } : answer;
    request.status = reply.status;
    response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const receiver = {
    url: `http://127.0.0.1:${server.address().port}/hook`,
    id: undefined,
    secret: undefined,
    requests: [],
    /** Replace it to script answers: a status, `{status, headers, body}`, or nothing to leave `response` to you. */
    answer: (request, _response) => (request.verified ? 200 : 401),
    /** The bodies that were well signed and accepted, repeats included. */
    events: (type) =>
      receiver.requests
        .filter(({ verified, status }) => verified && status >= 200 && status < 300)
        .map(({ event }) => event)
        .filter((event) => !type || event.type === type),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
  onTestFinished(receiver.close);
  if (world) {
    const { id, secret } = await world.api.must("POST", "/v1/webhooks", { url: receiver.url, ...fields });
    Object.assign(receiver, { id, secret });
  }
  return receiver;
}
