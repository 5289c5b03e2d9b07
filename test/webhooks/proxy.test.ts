import { expect } from "vitest";
import { checkEndpoints } from "../../libs/operations/health/doctor/peers.ts";
import { concurrently } from "../support/concurrently.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { startProxy } from "./proxy.ts";
import { acceptedIds, publish, resolvingTo, startOutbox } from "./support.ts";

const tested = (world, { id }) => world.api.must("POST", `/v1/webhooks/${id}/test`);

async function namedReceiver(world) {
  const receiver = await startReceiver();
  const url = receiver.url.replace("127.0.0.1", "receiver.test");
  const { id, secret } = await world.api.must("POST", "/v1/webhooks", { url });
  return Object.assign(receiver, { id, secret, url });
}

concurrently("deliveries, tests and doctor give the proxy the checked addresses, in turn", async () => {
  const proxy = await startProxy();
  const world = await startOutbox(
    { WEBHOOK_PROXY_URL: proxy.url },
    { resolver: resolvingTo("127.0.0.2", "127.0.0.1") },
  );
  const receiver = await namedReceiver(world);
  const { host, port } = new URL(receiver.url);
  await publish(world, "evt_1");
  await eventually(() => acceptedIds(receiver)).toEqual(["evt_1"]);
  expect(await tested(world, receiver)).toMatchObject({ succeeded: true });
  expect(await checkEndpoints(world.context)).toMatchObject([{ status: "ok" }]);

  expect(proxy.tunnels).toEqual(
    Array(3)
      .fill([`127.0.0.2:${port}`, `127.0.0.1:${port}`])
      .flat(),
  );
  expect(receiver.requests[0].headers.host).toBe(host);
  expect(receiver.requests[0].headers).not.toHaveProperty("proxy-authorization");
});

concurrently("the proxy may be private, and the target may not", async () => {
  const proxy = await startProxy();
  let address = "127.0.0.2";
  const world = await startOutbox(
    { WEBHOOK_PROXY_URL: proxy.url, WEBHOOK_ALLOW_CIDRS: "127.0.0.2/32" },
    { services: ["api"], resolver: () => resolvingTo(address)() },
  );
  const receiver = await namedReceiver(world);
  expect((await tested(world, receiver)).error).toBe(
    "the proxy opened no tunnel: it answered 502 to CONNECT",
  );
  address = "127.0.0.1";
  expect((await tested(world, receiver)).error).toContain("127.0.0.1 is not a public address");
  expect(proxy.tunnels).toHaveLength(1);
});

concurrently("a proxy that refuses, hangs or is down is named, and never bypassed", async () => {
  const proxy = await startProxy();
  const env = { WEBHOOK_PROXY_URL: proxy.url.replace("ann", "bob"), WEBHOOK_TIMEOUT: "300ms" };
  const world = await startOutbox(env, { services: ["api"] });
  const receiver = await startReceiver(world);
  expect(await checkEndpoints(world.context)).toMatchObject([
    { status: "fault", fix: "Correct the credentials in WEBHOOK_PROXY_URL." },
  ]);
  proxy.hangs = true;
  expect(await tested(world, receiver)).toMatchObject({ succeeded: false, status_code: null });
  await proxy.close();
  expect(await checkEndpoints(world.context)).toMatchObject([
    {
      detail: expect.stringMatching(/proxy.*ECONNREFUSED/),
      fix: expect.stringContaining("WEBHOOK_PROXY_URL"),
    },
  ]);
  expect(receiver.requests).toEqual([]);
});

concurrently("the providers' proxy is not used for receivers", async () => {
  const proxy = await startProxy();
  const world = await startOutbox({}, { services: ["api"] });
  const { id } = await startReceiver(world);
  const { code } = await world.spawn(["webhooks", "test", id], {
    HTTP_PROXY: proxy.url,
    HTTPS_PROXY: proxy.url,
  }).exited;
  expect([code, proxy.tunnels]).toEqual([0, []]);
});
