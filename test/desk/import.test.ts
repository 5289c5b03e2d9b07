import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect } from "vitest";
import { muxedAddress } from "../../libs/domain/stellar/address.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually } from "../support/eventually.ts";
import { INGEST, idMemo, scratchFile, startDesk, textMemo } from "./support.ts";

const CLEAN = `customer_ref,muxed_id,memo_text,name
alice,1001,AL-1,Zoë
Total Wine,18446744073709551615,,"Bob, Jr."
#7-a,7,café,
`;

const ELSEWHERE = "GAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAWHF";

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

concurrently("errors come together, by line, and no row is imported", async () => {
  const { upload, customers } = await startDesk();
  await upload(CLEAN);
  const before = await customers();
  // More than one batch, so that sound rows have reached Postgres by then.
  const sound = Array.from({ length: 2500 }, (_, at) => `c${at},${5000 + at},,`);
  const invalid = [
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
  const refused = await upload([...rows, ...invalid.map(([row]) => row)].join("\n"));
  expect(refused.status).toBe(400);
  expect(refused.body.errors).toEqual([
    ...invalid.map(([, why], at) => ({ field: `line ${2504 + at}`, message: expect.stringContaining(why) })),
    { field: "file", message: "has errors. Nothing was imported" },
  ]);
  expect(await customers()).toEqual(before);

  expect(faultsIn(await upload(`customer_ref\n${"same\n".repeat(251)}`)).slice(199)).toEqual([
    'line 202: customer_ref "same" is also on line 2',
    "file: has 50 more errors. Nothing was imported",
  ]);
});

concurrently("a file that cannot be read is refused with the cause", async () => {
  const { upload } = await startDesk();
  for (const [file, cause] of [
    ["", "empty"],
    ["user,id\nalice,1", "No header with a customer_ref"],
    ["customer_ref,memo\nalice,1", '--column "memo=muxed_id" or --column "memo=memo_text"'],
    ["customer_ref,muxed_id,Muxed ID\nalice,1,2", "appears twice"],
    ["customer_ref,muxed_id,memo_id\nalice,1,2", "two different ids"],
    ['customer_ref,name\nalice,"Al\nbob,Bob', "quote is never closed"],
  ]) {
    expect((await upload(file)).body).toMatchObject({ status: 400, detail: expect.stringContaining(cause) });
  }
});

concurrently("a column that may route deposits is refused with its option, by name or content", async () => {
  const { wallet, upload, customers } = await startDesk();
  const address = muxedAddress(wallet, 1001n);
  const many = (cell) => Array.from({ length: 2500 }, (_, at) => `c${at},${cell(at)}\n`).join("");
  for (const [file, option] of [
    ["stellar_memo\nana,1001", "stellar_memo=muxed_id"],
    ["muxed_id,legacyMemo\nana,1,ana", "legacyMemo=memo_text"],
    ["tag\nana,QWERTY", "tag=memo_text"],
    ["Destination Tag\nana,1", "Destination Tag=muxed_id"],
    [`deposit_address\nana,${address}`, "deposit_address=muxed_address"],
    [`memo_text,name\nana,A,web+stellar:pay?destination=${address}`, "name=muxed_address"],
    [`pay_to\nana,${wallet}:1001`, "pay_to=muxed_address"],
    [`notes\n${many((at) => `note ${at}`)}ana,${address}`, "notes=muxed_address"],
    [`extra\n${many(() => "pending")}ana,="1001"`, "extra=muxed_id"],
    [`extra\n${many((at) => at || 1)}`, "extra=muxed_id"],
    ["muxed_id,code\nana,1,ACCT-51\nbob,2,ACCT-52", "code=memo_text"],
  ]) {
    expect(faultsIn(await upload(`customer_ref,${file}`))[0], option).toContain(`--column "${option}"`);
  }
  expect(await customers()).toEqual([]);

  const ordinary = `customer_ref,email,name_modified,country,signup,phone,zip,kyc,withdrawal_address,memo
ana,ana1@example.com,Ana,NA,20240131,4915112345678,10115,1,${muxedAddress(ELSEWHERE, 1n)},
bob,bob2@example.com,Bob,DE,2024-02-01,4915112345679,10117,2,${ELSEWHERE},NULL
cy,cy3@example.com,Cy,FR,01-Feb-2024,+33612345678,75001,1,,`;
  expect((await upload(ordinary)).body).toMatchObject({ added: 3, generated_ids: 3 });
  expect((await upload(ordinary)).body).toMatchObject({ unchanged: 3, generated_ids: 0 });
});

concurrently("options map, keep and ignore columns, and a wrong one is refused", async () => {
  const { world, wallet, upload, customers } = await startDesk();
  const file = `User,stellar_memo,deposit_address,code,crm,row
ana,1001,,A-1,501,1
bob,,${muxedAddress(wallet, 1002n)},,502,2
cy,,,,503,3`;
  const options = [
    "user=customer_ref",
    "Stellar Memo=muxed_id",
    "deposit_address=muxed_address",
    "code=memo_text",
    "crm=metadata",
    "row=ignore",
  ];
  const query = (...given) => `?${new URLSearchParams(given.map((option) => ["column", option]))}`;
  const flags = options.flatMap((option) => ["--column", option]);
  expect(
    (await world.cli("customers", "import", scratchFile(file), "--wallet", wallet, "--dry-run", ...flags))
      .stdout,
  ).toContain("Would generate 1 id,");
  for (const [given, cause] of [
    [["user=customer"], "must be name=use"],
    [["user=customer_ref"], "stellar_memo=muxed_id"],
    [[...options, "typo=ignore"], 'no column "typo"'],
    [[...options, "crm=ignore"], "two uses"],
    [["user=customer_ref", "code=memo_text", "crm=memo_text"], "only one of"],
  ])
    expect((await upload(file, query(...given))).body.detail).toContain(cause);

  expect((await upload(file, query(...options))).body).toMatchObject({ added: 3, generated_ids: 1 });
  expect(
    (await customers()).map((row) => [row.customer_ref, row.muxed_id, row.memo_text, row.metadata]),
  ).toEqual([
    ["ana", "1001", "A-1", { crm: "501" }],
    ["bob", "1002", null, { crm: "502" }],
    ["cy", expect.any(String), null, { crm: "503" }],
  ]);
});

concurrently("what exporters write for no value, or around one, is read as meant or refused", async () => {
  const { upload, customers } = await startDesk();
  const header = "customer_ref,muxed_id,muxed_address,memo_text,name";
  const none = ["NULL", "null", "\\N", "N/A", "None", "nan", "NaN", "<NA>", "(null)", '=""'];
  const rows = none.map((cell, at) => `c${at}${`,${cell}`.repeat(4)}`);
  const wrapped = ['="00123",="7",,="00123",="007"', "'124,'8',,'124,Null", "'NULL,9,,'A-1',#N/A"];
  expect((await upload([header, ...rows, ...wrapped].join("\n"))).body).toMatchObject({
    generated_ids: none.length,
  });
  expect(await customers()).toMatchObject([
    ...none.map(() => ({ memo_text: null, metadata: null })),
    { customer_ref: "00123", muxed_id: "7", memo_text: "00123", metadata: { name: "007" } },
    { customer_ref: "124", muxed_id: "8", memo_text: "124", metadata: { name: "Null" } },
    { customer_ref: "NULL", muxed_id: "9", memo_text: "A-1", metadata: null },
  ]);

  for (const [row, error] of [
    ...none.map((cell) => [`${cell},,,,x`, "customer_ref is empty"]),
    ["#N/A,,,,", "spreadsheet's error"],
    ["d,#N/A,,,", "spreadsheet's error"],
    ["d,,,#REF!,", "spreadsheet's error"],
    ["d,,,NA,", "may stand for no value"],
    ["d,,,-,", "may stand for no value"],
    ["d,,,123.0,", "decimal number"],
    ['d,,,=T("1"),', "is a formula"],
  ])
    expect(faultsIn(await upload(`${header}\n${row}`)), row).toEqual([
      expect.stringContaining(error),
      expect.stringContaining("Nothing was imported"),
    ]);
});

concurrently("UTF-16 is decoded before it is split", async () => {
  const { world, wallet, customers } = await startDesk();
  // Side by side, these hold the bytes of a comma, a line break and a quote. The file spans several chunks.
  const names = Array.from({ length: 3000 }, (_, at) => `Ⰰ一ਅ一∀一😀 ${at}`);
  const text = `\ufeffcustomer_ref,name\r\n${names.map((name) => `${name},${name}\r\n`).join("")}`;
  const run = async (bytes) =>
    (await world.cli("customers", "import", scratchFile(bytes), "--wallet", wallet)).stdout;
  expect(await run(Buffer.from(text, "utf16le"))).toContain("3,000 new");
  expect(await run(Buffer.from(text, "utf16le").swap16())).toContain("3,000 unchanged");
  expect((await customers()).map((row) => [row.customer_ref, row.metadata.name])).toEqual(
    names.map((name) => [name, name]),
  );
});

concurrently("--out writes the M addresses in a file that imports again unchanged", async () => {
  const { world, wallet, customers } = await startDesk();
  const run = (...args) => world.cli("customers", "import", ...args, "--wallet", wallet);
  const exporters = ["NULL", "none", "#N/A", "\\N", '="7"', '"q"', "'q'", "b'q'", "'7", "7.0", "'", "''"];
  for (const awkward of ["=1+1", "007", "1E+5", "'quoted", "a;=b", ...exporters])
    await world.addCustomer(wallet, awkward, { memo_text: awkward });
  const [file, out] = [scratchFile(`${CLEAN}dave,,,\n`), scratchFile()];
  const [imported, misdirected, latin1] = await Promise.all([
    run(file, "--out", out),
    run(scratchFile("customer_ref\nerin"), "--out", dirname(out)),
    run(scratchFile(Buffer.from("customer_ref\nZoë", "latin1"))),
  ]);
  expect(imported).toMatchObject({
    code: 0,
    stdout:
      "Imported 4 customers: 4 new, 0 updated, 0 unchanged.\nGenerated 1 id, for new customers that have none in the file.\n",
  });
  expect(misdirected).toMatchObject({ code: 1, stderr: "--out: must be a file\n" });
  expect(latin1).toMatchObject({ code: 1, stderr: expect.stringContaining("line 2: is not UTF-8") });

  const stored = await customers();
  expect(readFileSync(out, "utf8").match(/M[A-Z2-7]{68}/g)).toEqual(stored.map((row) => row.muxed_address));
  expect(JSON.parse((await run(out, "--json")).stdout)).toMatchObject({
    rows: 21,
    unchanged: 21,
    generated_ids: 0,
  });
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
