import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { createLogger } from "../../libs/platform/log/logger.ts";
import { concurrently } from "../support/concurrently.ts";
import { INGEST, scratchFile, startDesk, textMemo } from "./support.ts";

const MOST = 2n ** 63n - 1n;
const HOSTILE = "\u001b[2J\u009b1m\u202e\u007f\nforged";
const OBEYED = /(?![\r\n])[\p{Cc}\p{Bidi_Control}]/u;

const rowsIn = (csv) => parse(csv, { bom: true, columns: true });
const linesIn = (jsonl) =>
  jsonl
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
const stroopsIn = (amount) => BigInt(amount.replace(".", ""));

concurrently("an export holds a wallet's period, and its totals are the rows' to the stroop", async () => {
  const { world, api, wallet } = await startDesk(INGEST);
  const other = await world.addWallet();
  const usdc = `USDC:${world.chain.random.account()}`;
  const day = (offset) => new Date((Math.floor(Date.now() / 86_400_000) + 2 + offset) * 86_400_000);
  const [since, until] = [day(0), day(1)];
  const close = (at, ...transactions) =>
    world.chain.close(
      transactions.map((operations) => ({ operations })),
      at,
    );
  const pay = (fields) => world.payment(wallet, fields);
  close(new Date(since - 1000), [pay()]);
  // More than one page of rows.
  close(since, ...Array.from({ length: 11 }, () => Array(100).fill(pay({ amount: 1_000_001n }))));
  close(
    new Date(until - 1000),
    [world.payment(other), pay({ amount: 1n })],
    Array(2).fill(pay({ asset: usdc, amount: MOST })),
  );
  close(until, [pay()]);
  await world.caughtUp(wallet, other);
  const expected = (await world.deposits(wallet)).slice(1, -1);

  const period = { wallet, since: since.toISOString().slice(0, 10), until: until.toISOString() };
  const query = new URLSearchParams(period);
  const out = scratchFile();
  const flags = Object.entries(period).flatMap(([name, value]) => [`--${name}`, value]);
  const { stdout } = await world.cli("deposits", "export", ...flags, "--out", out, "--json");
  const rows = rowsIn(readFileSync(out));
  expect(rows.map(({ id }) => id)).toEqual(expected.map(({ id }) => id));
  expect(rowsIn(await api.must("GET", `/v1/deposits/export?${query}`))).toEqual(rows);
  const jsonl = await fetch(`${world.url}/v1/deposits/export?${query}&format=jsonl`, {
    headers: { authorization: `Bearer ${world.env.API_TOKEN}` },
  });
  expect(linesIn(await jsonl.text())).toEqual(expected);

  const { totals } = JSON.parse(stdout);
  expect(await api.must("GET", `/v1/deposits/totals?${query}`)).toMatchObject({ complete: true, totals });
  expect(Object.fromEntries(totals.map(({ asset, amount }) => [asset, amount]))).toEqual({
    native: "110.0001101",
    [usdc]: "1844674407370.9551614",
  });
  for (const { asset, count, amount } of totals) {
    const amounts = rows.filter((row) => row.asset === asset).map((row) => stroopsIn(row.amount));
    expect([amounts.length, amounts.reduce((sum, each) => sum + each)]).toEqual([count, stroopsIn(amount)]);
  }
});

concurrently("no cell is a formula or a rounded id, and no memo commands a terminal", async () => {
  const { world, wallet, receive } = await startDesk(INGEST);
  const muxedId = 18446744073709551615n;
  await world.addCustomer(wallet, "@ref", { muxed_id: String(muxedId), metadata: { note: "x;=1+1;\u009b" } });
  const memos = [
    "=1+1",
    "+1",
    "-1+1",
    "@SUM(A1)",
    " =1",
    "\t=1",
    "a\r=1",
    'a",=1',
    "a;=1+1;",
    "＝1",
    "007",
    HOSTILE,
  ];
  const got = await receive({ routed: { muxedId }, ...memos.map((memo) => ({ memo: textMemo(memo) })) });
  const [csv, jsonl, shown] = await Promise.all([
    world.cli("deposits", "export"),
    world.cli("deposits", "export", "--json"),
    world.cli("deposits", "dismiss", got[memos.indexOf(HOSTILE)].id, "--reason", "spam"),
  ]);

  for (const delimiter of [",", ";", "\t"]) {
    const cells = parse(csv.stdout, {
      bom: true,
      delimiter,
      relax_quotes: true,
      relax_column_count: true,
    }).flat();
    expect(cells.filter((cell) => /^\s*[=+\-@＝]|^\d{16,}$|^0\d+$/.test(cell))).toEqual([]);
  }
  const rows = rowsIn(csv.stdout);
  expect(rows.at(-1)).toMatchObject({ muxed_id: `'${muxedId}`, customer_ref: "'@ref" });
  expect(JSON.parse(rows.at(-1).metadata)).toEqual(got.routed.metadata);
  expect(rows.slice(0, -1).map((row) => Buffer.from(row.memo_bytes, "base64").toString())).toEqual(memos);
  expect(linesIn(jsonl.stdout).map(({ memo }) => memo)).toEqual([...memos, null]);

  for (const { stdout } of [csv, jsonl, shown]) {
    expect(stdout).toContain("forged");
    expect(stdout).not.toMatch(OBEYED);
    expect(stdout).not.toMatch(/^forged/m);
  }
});

test("a log line shows a stranger's text without obeying it", () => {
  const lines = [];
  createLogger("info", { write: (line) => lines.push(line) }).info({ memo: HOSTILE }, HOSTILE);
  expect(lines[0]).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(lines[0])).toMatchObject({ memo: HOSTILE, msg: HOSTILE });
});
