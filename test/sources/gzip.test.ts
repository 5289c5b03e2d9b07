import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { httpTransport, MAX_RESPONSE_BYTES } from "../../libs/pipeline/fetch/client/transport.ts";

/** What the transport makes of a body of this many spaces, sent with gzip if that was asked for. */
async function fetchSpaces(count) {
  const server = createServer((request, response) => {
    if (request.headers["accept-encoding"] !== "gzip") return response.writeHead(406).end();
    response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(Buffer.alloc(count, " ")));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const transport = httpTransport({});
  onTestFinished(() => transport.close().then(() => server.close()));
  const origin = `http://127.0.0.1:${server.address().port}`;
  return transport.send({ origin, path: "/", headers: {}, silenceTimeoutMs: 20_000, totalTimeoutMs: 20_000 });
}

test("answers are asked for with gzip, and the size limit counts what they inflate to", async () => {
  const { status, body } = await fetchSpaces(MAX_RESPONSE_BYTES);
  expect([status, body.length]).toEqual([200, MAX_RESPONSE_BYTES]);
  await expect(fetchSpaces(MAX_RESPONSE_BYTES + 1)).rejects.toMatchObject({ kind: "too_large" });
});
