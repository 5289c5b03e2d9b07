import { expect, test } from "vitest";
import { eventually, startWorld } from "../support/world.ts";

const basic = (password) => ({ authorization: `Basic ${btoa(`anyone:${password}`)}` });

test("every route in the OpenAPI document needs the token, but for health", async () => {
  const { api, url, env } = await startWorld({ services: ["api"] });
  const { body: document } = await api.get("/openapi.json");
  const routes = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path]),
  );
  expect(routes).toContainEqual(["POST", "/v1/deposits/{id}/assign"]);
  for (const [method, path] of routes.filter(([, path]) => path.startsWith("/v1/"))) {
    for (const headers of [{}, { authorization: `Bearer ${env.API_TOKEN}x` }, basic(env.API_TOKEN)]) {
      const response = await fetch(url + path.replace(/{\w+}/g, "1"), { method, headers });
      expect(await response.json(), `${method} ${path}`).toMatchObject({ status: 401 });
    }
  }
  expect((await fetch(`${url}/health`)).status).toBe(200);
});

test("the OpenAPI document describes what the routes take, and its references resolve", async () => {
  const { api } = await startWorld({ services: ["api"] });
  const { body: document } = await api.get("/openapi.json");
  const { requestBody } = document.paths["/v1/wallets"].post;
  expect(requestBody.content["application/json"].schema.required).toEqual(["account"]);
  expect(document.components.schemas.Deposit.properties.amount_stroops).toEqual({ type: "string" });
  const references = [...JSON.stringify(document).matchAll(/"#\/components\/schemas\/(\w+)"/g)];
  expect(Object.keys(document.components.schemas)).toEqual(
    expect.arrayContaining(["Problem", ...references.map(([, name]) => name)]),
  );
});

test("Bull Board takes the token as a password, and will not add a job", async () => {
  const { api, env } = await startWorld({ services: ["api"] });
  for (const path of ["/queues", "/queues/api/queues"]) {
    const { status, headers } = await api.get(path, basic("wrong"));
    expect([status, headers.get("www-authenticate")]).toEqual([401, 'Basic realm="Landfall"']);
  }
  const { body } = await api.get("/queues/api/queues", basic(env.API_TOKEN));
  expect(body.queues.map(({ name }) => name)).toEqual(["raw", "attributed", "deliveries"]);
  expect((await api.post("/queues/api/queues/attributed/add", { name: "x", data: {} })).status).toBe(403);
});

test("the indexer is degraded until every service runs", async () => {
  const world = await startWorld({
    services: ["api", "attributor", "store-writer", "webhook-dispatch", "verifier"],
  });
  const health = async () => {
    const response = await fetch(`${world.url}/health/indexer`);
    return { code: response.status, ...(await response.json()) };
  };
  await eventually(health).toMatchObject({
    code: 503,
    findings: [{ kind: "service_down", subject: "poller" }],
  });
  await world.start(["poller"]);
  await eventually(health).toMatchObject({ code: 200, status: "healthy", tip_ledger: 1000 });
});
