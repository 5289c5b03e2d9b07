import { expect } from "vitest";
import { concurrently } from "../support/concurrently.ts";
import { startDesk } from "./support.ts";

const FOR_SUPPORT = [
  "POST /v1/wallets/{account}/addresses",
  "POST /v1/deposits/{id}/assign",
  "POST /v1/deposits/{id}/dismiss",
  "POST /v1/deposits/{id}/reopen",
  "POST /v1/redeliveries",
  "POST /v1/webhooks/{id}/enable",
];

concurrently("each role reaches its routes and no others", async () => {
  const { api, clientFor } = await startDesk();
  const { paths } = await api.must("GET", "/openapi.json");
  const routes = Object.keys(paths)
    .flatMap((path) => Object.keys(paths[path]).map((method) => `${method.toUpperCase()} ${path}`))
    .filter((route) => route.includes(" /v1/"));
  const reads = routes.filter((route) => route.startsWith("GET") && route !== "GET /v1/tokens");
  const allowed = { "read-only": reads, support: [...reads, ...FOR_SUPPORT], admin: routes };
  for (const [role, expected] of Object.entries(allowed)) {
    const client = await clientFor(role, role);
    const reached = [];
    for (const route of routes) {
      const [method, path] = route.split(" ");
      const { status } = await client[method.toLowerCase()](path.replace(/{\w+}/g, "1"));
      if (status !== 401 && status !== 403) reached.push(route);
    }
    expect(reached.sort(), role).toEqual(expected.toSorted());
  }
});

concurrently("a token is shown once, stored hashed, and refused as soon as it is revoked", async () => {
  const { world, api } = await startDesk();
  const { token } = JSON.parse((await world.cli("tokens", "add", "sam", "--role", "admin", "--json")).stdout);
  const asSam = { authorization: `Bearer ${token}` };
  const asPassword = { authorization: `Basic ${btoa(`sam:${token}`)}` };
  const statuses = async () => [
    (await api.get("/v1/deposits", asSam)).status,
    (await api.get("/queues/api/queues", asPassword)).status,
  ];
  expect(await statuses()).toEqual([200, 200]);
  expect((await api.delete("/v1/tokens/sam", asSam)).status).toBe(200);
  expect(await statuses()).toEqual([401, 401]);

  // The name stays taken, so that it means one holder in the audit trail.
  expect((await api.post("/v1/tokens", { name: "sam", role: "support" })).status).toBe(409);
  const [listed, trail] = [await api.all("/v1/tokens"), await api.all("/v1/audit?subject=sam")];
  expect(listed).toMatchObject([{ name: "sam", role: "admin", revoked_at: expect.any(String) }]);
  expect(trail).toMatchObject([{ action: "token.revoke", actor: "token:sam" }, { action: "token.add" }]);
  const stored = await world.sql("select tokens::text from tokens");
  expect(JSON.stringify([listed, trail, stored, world.logs])).not.toContain(token.slice(4));
});
