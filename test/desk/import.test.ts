import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect } from "vitest";
import { concurrently } from "../support/concurrently.ts";
import { eventually } from "../support/eventually.ts";
import { INGEST, idMemo, scratchFile, startDesk, textMemo } from "./support.ts";

const CLEAN = `customer_ref,muxed_id,memo_text,name
alice,1001,AL-1,Zoë
Total Wine,18446744073709551615,,"Bob, Jr."
#7-a,7,café,
`;

const faultsIn = ({ body }) => body.errors.map(({ field, message }) => `${field}: ${message}`);

concurrently("a dry run keeps nothing, a second run changes nothing, and a later file updates", async () => {
  const { upload, customers } = await startDesk();
  const file = `${CLEAN}dave,,,\n`;
  expect((await upload(file, "?dry_run=true")).body).toMatchObject({ dry_run: true, added: 4 });
  expect(await customers()).toEqual([]);

  expect((await upload(file)).body).toMatchObject({ rows: 4, added: 4 });
  const first = await customers();
  expect(first).toMatchObject([
    { customer_ref: "alice", muxed_id: "1001", memo_text: "AL-1", metadata: { name: "Zoë" } },
    { customer_ref: "Total Wine", muxed_id: "18446744073709551615", metadata: { name: "Bob, Jr." } },
    { customer_ref: "#7-a", muxed_id: "7", memo_text: "café", metadata: null },
    { customer_ref: "dave", muxed_id: expect.stringMatching(/^\d+$/), memo_text: null },
  ]);
  expect((await upload(file)).body).toMatchObject({ added: 0, updated: 0, unchanged: 4 });
  expect(await customers()).toEqual(first);

  expect((await upload("customer_ref,memo_text,tier,age\ndave,D,gold,9")).body.updated).toBe(1);
  expect((await upload("age,tier,customer_ref\n9,gold,dave")).body.unchanged).toBe(1);
  expect((await customers())[3]).toEqual({
    ...first[3],
    memo_text: "D",
    metadata: { tier: "gold", age: "9" },
  });
});

concurrently("a file as people save it gives the same customers as a clean one", async () => {
  const { upload } = await startDesk();
  await upload(CLEAN);
  const separatedBy = (separator) => CLEAN.replace(/,(?! )/g, separator);
  const saved = {
    "BOM and CRLF": `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
    semicolons: separatedBy(";"),
    tabs: separatedBy("\t"),
    "spaces after commas": separatedBy(", "),
    "another spelling": CLEAN.replace("customer_ref,muxed_id,memo_text", " Customer Ref,MEMO_ID,Memo text "),
    "a title and blank rows": `Customers, 2026\n\n${CLEAN.replaceAll("\n", "\n,,,\n\n")}`,
    "two files joined": CLEAN.replace("#7", "customer_ref,muxed_id,memo_text,name\n#7"),
    "ids kept as text": CLEAN.replace("1001", '="1001"').replace("1844", "'1844"),
    "ids padded or as floats": CLEAN.replace("1001", "1001.0").replace(",7,", ",007,"),
  };
  for (const [how, file] of Object.entries(saved))
    expect((await upload(file)).body, how).toMatchObject({ rows: 3, unchanged: 3 });
});

concurrently("faults come together, by line, and no row is imported", async () => {
  const { upload, customers } = await startDesk();
  await upload(CLEAN);
  const before = await customers();
  // More than one batch, so that sound rows have reached Postgres by then.
  const sound = Array.from({ length: 2500 }, (_, at) => `c${at},${5000 + at},,`);
  const faulty = [
    ["c0,1,,", 'customer_ref "c0" is also on line 4'],
    ["e,5001,,", 'muxed_id "5001" is also on line 5'],
    ["f,1001,,", 'muxed_id "1001" belongs to "alice"'],
    ["g,2,AL-1,", 'memo_text "AL-1" belongs to "alice"'],
    ["alice,3,,", '"alice" already has muxed_id 1001'],
    ["h,18446744073709551616,,", "is out of range"],
    ["i,-1,,", "is out of range"],
    ["j,1.2E+17,,", "rounded by a spreadsheet"],
    ["1.2E+17,4,,", "rounded by a spreadsheet"],
    ["k,123456789012345000,,", "ends in zeros"],
    ["l,12.000,,", "must be digits alone"],
    [",5,,", "customer_ref is empty"],
    [`m,6,${"é".repeat(15)},`, "over 28 bytes"],
    ["n,8,,Bob, Jr.", "column without a name"],
    ["o;9;;", "has no separator"],
    ["customer_ref,memo_text,muxed_id,name", "second header"],
    ["Total,2500,,", "looks like a total"],
    ['p,10,,"Pat\nq,11,,"Quinn"', "runs on into the next rows"],
  ];
  const rows = ["customer_ref,muxed_id,memo_text,name", 'd,12,,"two\nlines"', ...sound];
  const refused = await upload([...rows, ...faulty.map(([row]) => row)].join("\n"));
  expect(refused.status).toBe(400);
  expect(refused.body.errors).toEqual([
    ...faulty.map(([, why], at) => ({ field: `line ${2504 + at}`, message: expect.stringContaining(why) })),
    { field: "file", message: "has faults. Nothing was imported" },
  ]);
  expect(await customers()).toEqual(before);

  expect(faultsIn(await upload(`customer_ref\n${"same\n".repeat(251)}`)).slice(199)).toEqual([
    'line 202: customer_ref "same" is also on line 2',
    "file: has 50 more faults. Nothing was imported",
  ]);
});

concurrently("a file that cannot be read is refused with the cause", async () => {
  const { upload } = await startDesk();
  for (const [file, cause] of [
    ["", "empty"],
    ["user,id\nalice,1", "No header with a customer_ref"],
    ["customer_ref,memo\nalice,1", "could be muxed_id or memo_text"],
    ["customer_ref,muxed_id,Muxed ID\nalice,1,2", "appears twice"],
    ["customer_ref,muxed_id,memo_id\nalice,1,2", "two different ids"],
    ['customer_ref,name\nalice,"Al\nbob,Bob', "quote is never closed"],
  ]) {
    expect((await upload(file)).body).toMatchObject({ status: 400, detail: expect.stringContaining(cause) });
  }
});

concurrently("--out writes the M addresses in a file that imports again unchanged", async () => {
  const { world, wallet, customers } = await startDesk();
  const run = (...args) => world.cli("customers", "import", ...args, "--wallet", wallet);
  for (const awkward of ["=1+1", "007", "1E+5", "'quoted", "a;=b"])
    await world.addCustomer(wallet, awkward, { memo_text: awkward });
  const [file, out] = [scratchFile(`${CLEAN}dave,,,\n`), scratchFile()];
  const [imported, misdirected, latin1] = await Promise.all([
    run(file, "--out", out),
    run(scratchFile("customer_ref\nerin"), "--out", dirname(out)),
    run(scratchFile(Buffer.from("customer_ref\nZoë", "latin1"))),
  ]);
  expect(imported).toMatchObject({
    code: 0,
    stdout: "Imported 4 customers: 4 new, 0 updated, 0 unchanged.\n",
  });
  expect(misdirected).toMatchObject({ code: 1, stderr: "--out: must be a file\n" });
  expect(latin1).toMatchObject({ code: 1, stderr: expect.stringContaining("line 2: is not UTF-8") });

  const stored = await customers();
  expect(readFileSync(out, "utf8").match(/M[A-Z2-7]{68}/g)).toEqual(stored.map((row) => row.muxed_address));
  expect(JSON.parse((await run(out, "--json")).stdout)).toMatchObject({ rows: 9, unchanged: 9 });
});

concurrently("deposits that now match exactly are listed, assigned on request, and never twice", async () => {
  const { api, upload, receive, credited } = await startDesk(INGEST);
  const { muxed, id, text, refunded } = await receive({
    muxed: { muxedId: 1001n },
    id: { memo: idMemo(7n) },
    text: { memo: textMemo("AL-1") },
    refunded: { muxedId: 1001n },
    merelySuggested: { memo: textMemo("1001") },
    otherCase: { memo: textMemo("al-1") },
    unknownMuxedId: { muxedId: 2n, memo: idMemo(1001n) },
    dust: { muxedId: 1001n, amount: 1n },
  });
  await api.must("POST", `/v1/deposits/${refunded.id}/dismiss`, { reason: "refunded" });
  const listed = [
    { deposit_id: muxed.id, customer_ref: "alice", assigned: false },
    { deposit_id: id.id, customer_ref: "#7-a", assigned: false },
    { deposit_id: text.id, customer_ref: "alice", assigned: false },
  ];
  expect((await upload(CLEAN, "?dry_run=true&assign=true")).body.matches).toMatchObject(listed);
  expect((await upload(CLEAN)).body.matches).toMatchObject(listed);
  expect(await credited()).toEqual([]);

  const racing = await Promise.all([upload(CLEAN, "?assign=true"), upload(CLEAN, "?assign=true")]);
  expect(racing.flatMap(({ body }) => body.matches).filter(({ assigned }) => assigned)).toHaveLength(3);
  expect((await upload(CLEAN, "?assign=true")).body.matches).toEqual([]);
  expect(await credited()).toEqual([muxed.id, id.id, text.id]);
});

concurrently("a customer added with another id while an import runs fails the import", async () => {
  const { world, wallet, upload, customers } = await startDesk();
  // Holds the import between its check for clashes and its insert.
  await world.sql(`
    create function hold() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return null; end';
    create trigger hold after update on addresses for each statement execute function hold()`);
  const holder = await world.context.db.$client.connect();
  await holder.query("select pg_advisory_lock(1)");
  const importing = upload("customer_ref,muxed_id\nalice,1001\nbob,1002");
  try {
    await eventually(() =>
      world.sql(
        "select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'",
      ),
    ).toHaveLength(1);
    await world.addCustomer(wallet, "alice", { muxed_id: "5" });
  } finally {
    holder.release(true);
  }
  expect(await importing).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining("added meanwhile") },
  });
  expect(await customers()).toMatchObject([{ customer_ref: "alice", muxed_id: "5" }]);
});
