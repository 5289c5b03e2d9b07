import { expect, test } from "vitest";
import { checkEndpoints } from "../../libs/operations/health/doctor/peers.ts";
import { redactHeaders } from "../../libs/pipeline/deliver/redact-headers.ts";
import { concurrently } from "../support/concurrently.ts";
import { isSignedBy, startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { acceptedIds, attemptsAt, findingsOf, owedTo, publish, startOutbox } from "./support.ts";

const TOKEN = "tok/9f8e7d6c5b4a";
const headers = { Authorization: `Bearer ${TOKEN}` };
const NEW_KEY = "another key, of thirty-two characters or more";

concurrently("headers go with deliveries, probes and tests, and are never shown again", async () => {
  const world = await startOutbox({ WEBHOOK_RETRY_SCHEDULE: "1h", WEBHOOK_PROBE_INTERVAL: "100ms" });
  const receiver = await startReceiver(world, { headers });
  receiver.answer = (request) => ({ status: 401, body: `unknown: ${request.headers.authorization}.` });
  await publish(world, "evt_1");
  await eventually(async () => (await attemptsAt(world, receiver)).length).toBeGreaterThan(1);
  const tested = await world.api.must("POST", `/v1/webhooks/${receiver.id}/test`);
  expect(tested.response).toBe("unknown: [redacted].");
  expect(
    new Set(receiver.requests.map((request) => request.verified && request.headers.authorization)),
  ).toEqual(new Set([headers.Authorization]));

  const changed = await world.api.must("PATCH", `/v1/webhooks/${receiver.id}`, { headers });
  expect(changed.has_headers).toBe(true);
  const stored = await world.sql("select encode(headers, 'escape') from endpoints");
  const shown = [
    changed,
    stored,
    await attemptsAt(world, receiver),
    await world.api.all("/v1/audit"),
    world.logs,
  ];
  expect(JSON.stringify(shown)).not.toContain(TOKEN);
});

test.each([
  ["Bearer abc/def+ghi=", '{"got":"abc\\/def+ghi="}', '{"got":"[redacted]"}'],
  ["Bearer abc/def+ghi=", "?key=abc%2Fdef%2Bghi%3D", "?key=[redacted]"],
  ["0123456789abcdef", "cut at 0123456", "cut at [redacted]"],
  [`Basic ${btoa("ann:hunter2")}`, "wrong password hunter2", "wrong password [redacted]"],
  ["1", "401 for 1", "401 for [redacted]"],
])("an echo of %s is hidden in %s", (value, echo, expected) => {
  expect(redactHeaders(echo, { name: value })).toBe(expected);
});

concurrently("headers cannot replace Landfall's own, or follow a URL to another origin", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  const [receiver, moved] = [await startReceiver(world, { headers }), await startReceiver()];
  const path = `/v1/webhooks/${receiver.id}`;
  for (const body of [
    { headers: { "Webhook-Signature": TOKEN } },
    { headers: { Host: TOKEN } },
    { headers: { key: `${TOKEN}\r\nother: 1` } },
    { headers: { key: TOKEN, Key: TOKEN } },
    { url: moved.url },
  ]) {
    const answer = await world.api.patch(path, body);
    expect([answer.status, JSON.stringify(answer.body).includes(TOKEN)]).toEqual([400, false]);
  }
  expect((await world.api.must("PATCH", path, { url: `${receiver.url}/2` })).has_headers).toBe(true);
  await world.api.must("PATCH", path, { url: moved.url, headers: null });
  await world.api.must("POST", `${path}/test`);
  expect(moved.requests[0].headers).not.toHaveProperty("authorization");
});

concurrently("the CLI sets and clears headers", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  const receiver = await startReceiver(world);
  const sentAfter = async (...flags) => {
    expect((await world.cli("webhooks", "change", receiver.id, ...flags)).code).toBe(0);
    await world.api.must("POST", `/v1/webhooks/${receiver.id}/test`);
    return receiver.requests.at(-1).headers;
  };
  expect(await sentAfter("--header", "X-Key: a:b", "--header", "User-Agent: shop")).toMatchObject({
    "x-key": "a:b",
    "user-agent": "shop",
  });
  expect(await sentAfter("--clear-headers")).not.toHaveProperty("x-key");
  const { stderr } = await world.cli("webhooks", "change", receiver.id, "--header", `Bearer ${TOKEN}`);
  expect(stderr).toContain('"name: value"');
  expect(stderr).not.toContain(TOKEN);
});

concurrently("SECRET_KEY is rotated with no change at the receiver, and doctor says when", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  const receiver = await startReceiver(world, { headers });
  const { secret } = await world.api.must("POST", `/v1/webhooks/${receiver.id}/rotate-secret`, {});
  const bothKeys = { SECRET_KEY: NEW_KEY, SECRET_KEY_PREVIOUS: world.env.SECRET_KEY };
  const { context } = await world.start(["api"], bothKeys);
  const rotation = async () => (await checkEndpoints(context)).at(-1).detail;
  expect(await rotation()).toBe("is still needed by 1 of 1 endpoints");
  await world.start(["webhook-dispatch"], bothKeys);
  await eventually(rotation).toContain("is no longer needed");

  await world.stop();
  await world.start(["webhook-dispatch"], { SECRET_KEY: NEW_KEY });
  await publish(world, "evt_1");
  await eventually(() => acceptedIds(receiver)).toEqual(["evt_1"]);
  expect(isSignedBy(secret, receiver.requests[0])).toBe(true);
  expect(receiver.requests[0].headers.authorization).toBe(headers.Authorization);
});

concurrently("a dispatcher with the wrong key is a finding, and holds up no other", async () => {
  const world = await startOutbox({}, { services: ["api"] });
  const receiver = await startReceiver(world);
  const findings = () => findingsOf(world, "wrong_secret_key");
  await publish(world, "evt_1", "evt_2");
  const wrong = await world.start(["webhook-dispatch"], { SECRET_KEY: NEW_KEY });
  await eventually(findings).toMatchObject([
    {
      subject: receiver.id,
      degrades: true,
      message: expect.stringContaining("2 events are owed, the oldest"),
    },
  ]);
  await world.start(["webhook-dispatch"]);
  await eventually(() => owedTo(world, receiver)).toBe(0);
  expect(await findings()).toHaveLength(1);
  await wrong.stop();
  await eventually(findings).toEqual([]);
});
