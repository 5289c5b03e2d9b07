import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { nativeToScVal } from "@stellar/stellar-sdk/base";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../libs/dev/local-servers/folders.ts";
import { buy } from "../../libs/dev/simulator/creator-keys.ts";
import { Random } from "../../libs/dev/simulator/random.ts";
import { newContract } from "../../libs/operations/contracts/contracts.ts";
import { packagePath } from "../../libs/platform/config/package-path.ts";
import { parseInput } from "../../libs/platform/input/refusal.ts";
import { spawnCli } from "../support/cli.ts";
import { recordedEvents } from "./recorded.ts";
import { announcements, cliJson, startMarket, symbol } from "./support.ts";

const BUY = { topics: ["buy"], type: "KEY_BOUGHT", creator: "topics.1", actor: "topics.2", amount: 1 };

function saved(text, encoding = "utf8") {
  const folder = scratchFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "mapping.json");
  writeFileSync(file, text, encoding);
  return file;
}

test("the documented mapping, saved as Notepad saves it, indexes real tokens", async (context) => {
  const { world, chain, contract, call, caughtUp, all } = await startMarket();
  const manual = readFileSync(packagePath("docs/contracts.md"), "utf8");
  const [, example] = /^## Indexing your own contract$.*?^```json\n(.*?)^```/ms.exec(manual);
  const file = saved(`\ufeff${example.replaceAll("\n", "\r\n")}`);
  const names = [
    "getTransaction_json_kale",
    "getEvents_custom_contract_2024",
    "getEvents_sac_transfers",
    "getTransaction_json_muxed_custom_token",
  ];
  chain.close(names.map((name) => call(...recordedEvents(context, `rpc/${name}`, contract))));
  const added = await cliJson(
    world,
    "contracts",
    "add",
    contract,
    "--mapping",
    file,
    "--start-ledger",
    "earliest",
  );
  expect(added.mapping).toEqual(JSON.parse(example));
  await caughtUp();

  const holders = await all(`/creators/${contract}/holders`);
  expect(holders.map(({ address, balance }) => `${address.slice(0, 4)} ${balance}`)).toEqual([
    "GB2T 10000000000000",
    "GCQM 10000000000000",
    "CCXP 3000000000",
    "GD3G 98989292",
    "CAL6 42558863",
    "GC4N 1000000",
  ]);
  expect(await world.sql("select cause from dead_letters")).toEqual([]);
});

test("a changed mapping rereads what is stored, opens and closes dead letters, and announces nothing", async () => {
  const { world, contract, base, emit, creators, traders, watch, caughtUp, get, all } = await startMarket();
  const [[creator], [buyer]] = [creators, traders];
  const remap = (rule) => world.api.must("PATCH", base, { mapping: { events: [{ ...BUY, ...rule }] } });
  await watch({ mapping: { events: [] } });
  emit(buy(contract, { creator, buyer, quantity: 2, pricePaid: 10n, ledger: 3 }));
  await caughtUp();
  const announced = await announcements(world);
  expect(await all("/activity")).toEqual([]);

  await remap({ amount: "data.misspelt" });
  expect(await world.api.all("/v1/dead-letters")).toMatchObject([
    { cause: "it does not fit the mapping: data.misspelt is missing" },
  ]);
  expect((await get(`/holdings/${buyer}`)).incomplete_reasons).toEqual(["undecodable_event"]);

  await remap({ amount: "data.quantity", price: "data.price_paid", fee: "data.ledger" });
  expect(await all("/activity")).toMatchObject([{ amount: "2", price: "10", fee_paid: "3" }]);
  expect(await world.api.all("/v1/dead-letters")).toEqual([]);
  expect(await announcements(world)).toEqual(announced);
  emit(buy(contract, { creator, buyer, quantity: 3, pricePaid: 20n }));
  await caughtUp();
  expect(await get(`/holdings/${buyer}`)).toMatchObject({
    data: [{ value: "100" }],
    holdings_complete: true,
  });
});

test("a rebuild leaves alone the dead letters of events that read as before", async () => {
  const { world, contract, base, emit, creators, traders, watch, caughtUp, all } = await startMarket();
  const bought = buy(contract, { creator: creators[0], buyer: traders[0], pricePaid: 1n });
  const misfit = { ...BUY, topics: ["note"], amount: "data" };
  await watch({ mapping: { events: [misfit] } });
  // The cause quotes the start of the value, and the cut falls inside a character.
  emit(bought, { contract, topics: [symbol("note")], value: nativeToScVal("🙂".repeat(60)) });
  await caughtUp();
  const [{ id }] = await world.api.all("/v1/dead-letters");
  await world.api.must("POST", `/v1/dead-letters/${id}/dismiss`, { note: "not a trade" });
  await world.api.must("PATCH", base, { mapping: { events: [misfit, BUY] } });
  expect(await all("/activity")).toHaveLength(1);
  expect(await world.api.all("/v1/dead-letters")).toEqual([]);
});

test.for([
  [{ creator: "topics[1]" }, "creator: must be a path"],
  [{ creator: undefined }, "creator: is required"],
  [{ type: "BOUGHT" }, "type: "],
  [{ topics: [] }, "topics: "],
  [{ amount: undefined }, "amount: is required for this type"],
  [{ amount: -1 }, "amount: "],
  [{ type: "KEY_TRANSFERRED" }, "recipient: goes with KEY_TRANSFERRED"],
  [{ price: "data.a", total: "data.b" }, "total: cannot be given with price"],
  [{ buyer: "topics.2" }, "buyer: is not a known field"],
])("bad rule %# is refused, with the field named", ([change, message]) => {
  const input = { contract_id: new Random(1).contract(), mapping: { events: [{ ...BUY, ...change }] } };
  expect(() => parseInput(newContract, input)).toThrow(`mapping.events.0.${message}`);
});

test("a mapping file that cannot be read is refused with the cause", async () => {
  const files = [saved('{"events": [],}'), saved('\ufeff{"events": []}', "utf16le")];
  const runs = files.map(
    (file) => spawnCli(["contracts", "add", new Random(1).contract(), "--mapping", file]).exited,
  );
  expect(await Promise.all(runs)).toMatchObject([
    { code: 1, stderr: expect.stringMatching(/^--mapping: .*position 14/) },
    { code: 1, stderr: expect.stringMatching(/^--mapping: .*utf-8/) },
  ]);
});
