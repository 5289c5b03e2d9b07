import { expect, test } from "vitest";
import { TargetGuard, TargetRefused } from "../../libs/pipeline/deliver/target-guard.ts";
import { loadSettings } from "../../libs/platform/config/settings.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually } from "../support/world.ts";
import { acceptedIds, attemptsAt, publish, startOutbox } from "./support.ts";

const answerOf = (addresses) =>
  addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));

/** Only classifies: `addressesOf` opens no socket, and the resolver is this list. */
const permitted = async (addresses, WEBHOOK_ALLOW_CIDRS = "") => {
  const allowed = loadSettings({ WEBHOOK_ALLOW_CIDRS }, []).WEBHOOK_ALLOW_CIDRS;
  const found = await new TargetGuard({ WEBHOOK_ALLOW_CIDRS: allowed }, async () =>
    answerOf(addresses),
  ).addressesOf("receiver.test");
  return found.map(({ address }) => address);
};

const PRIVATE = [
  ...[
    "0.0.0.0",
    "10.1.2.3",
    "100.64.0.1",
    "127.0.0.1",
    "169.254.1.1",
    "172.16.0.1",
    "192.168.0.1",
    "224.0.0.1",
  ],
  ...[
    "::",
    "::1",
    "fd00::1",
    "fe80::1",
    "::ffff:10.1.2.3",
    "::10.1.2.3",
    "64:ff9b::a01:203",
    "2002:a01:203::",
  ],
];

test.each(PRIVATE)("%s is not a public address", async (address) => {
  await expect(permitted([address])).rejects.toThrow(TargetRefused);
});

test("of a name's addresses, only the public and the allowed remain", async () => {
  const open = ["11.0.0.1", "2a00::1"];
  expect(await permitted([...PRIVATE, ...open])).toEqual(open);
  expect(await permitted(["192.168.0.1", "10.1.2.3", "fd00::1", "::1"], "10.0.0.0/8,fd00::/8")).toEqual([
    "10.1.2.3",
    "fd00::1",
  ]);
});

test("loopback is refused when an endpoint is added, and again by a dispatcher that does not allow it", async () => {
  const world = await startOutbox({}, { services: ["api"], resolver: async () => answerOf(["127.0.0.1"]) });
  const receiver = await startReceiver(world);
  await world.stop();
  await world.start(["api", "webhook-dispatch"], { WEBHOOK_ALLOW_CIDRS: "" });

  for (const host of ["127.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "receiver.test"]) {
    const url = receiver.url.replace("127.0.0.1", host);
    for (const answer of [
      await world.api.post("/v1/webhooks", { url }),
      await world.api.patch(`/v1/webhooks/${receiver.id}`, { url }),
    ])
      expect(JSON.stringify(answer.body)).toContain("nor in WEBHOOK_ALLOW_CIDRS");
  }
  await publish(world, "evt_1");
  await world.api.must("POST", `/v1/webhooks/${receiver.id}/test`);
  const refused = { error: expect.stringContaining("127.0.0.1 is not a public address") };
  await eventually(() => attemptsAt(world, receiver)).toMatchObject([refused, refused]);
  expect(receiver.requests).toEqual([]);
});

test("the address that counts is the one that a name has when it is connected to", async () => {
  let resolve = () => Promise.reject(new Error("no such name yet"));
  const world = await startOutbox({ WEBHOOK_ALLOW_CIDRS: "" }, { resolver: () => resolve() });
  const receiver = await startReceiver();
  const url = receiver.url.replace("127.0.0.1", "receiver.test");
  const { id, secret } = await world.api.must("POST", "/v1/webhooks", { url });
  Object.assign(receiver, { id, secret });

  let lookups = 0;
  resolve = async () => {
    lookups++;
    return answerOf(["127.0.0.1"]);
  };
  await publish(world, "evt_1");
  await eventually(() => attemptsAt(world, receiver)).toMatchObject([
    { error: expect.stringContaining("127.0.0.1 is not a public address") },
  ]);
  expect(receiver.requests).toEqual([]);

  await world.stop();
  await world.start(["api", "webhook-dispatch"], { WEBHOOK_ALLOW_CIDRS: "127.0.0.1/32" });
  await world.api.must("POST", `/v1/webhooks/${id}/enable`);
  await eventually(() => acceptedIds(receiver)).toEqual(["evt_1"]);
  // One for each connection: a second could answer differently from the one that was checked.
  expect(lookups).toBe(2);
});
