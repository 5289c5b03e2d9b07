import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { KeyMarket } from "../../libs/dev/simulator/creator-keys.ts";
import { eventually, startWorld } from "../support/world.ts";
import { buttonsOn, depositsListed, openTab, startDesk, submit, textMemo, textOf } from "./desk.ts";

const MARKUP = "<img src=x onerror=alert()>";

async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

test("the search box finds a deposit by whatever a customer sends, from the keyboard", async () => {
  const { world, ada, receive } = await startDesk();
  const [wanted, other] = await receive(
    { muxedId: 1001n, amount: 125_000_000n, memo: textMemo("rent & more"), feeBump: true },
    { muxedId: 1002n },
  );
  const page = await openTab(world);
  await page.goto("/deposits");
  expect(await depositsListed(page)).toEqual([other.id, wanted.id]);
  async function search(term) {
    await page.getByLabel("Search deposits").fill(term);
    await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
    return depositsListed(page);
  }
  expect(await search("nobody")).toEqual([]);
  const { tx_hash, outer_tx_hash, from, memo, operation_id } = wanted;
  for (const term of [tx_hash, outer_tx_hash, from, ada.muxed_address, memo, "ada", operation_id, "12.5"])
    expect(await search(term), term).toEqual([wanted.id]);

  await page.locator("tbody a").press("Enter");
  await page.getByText("Raw record").press("Enter");
  const story = await textOf(page);
  for (const part of ["12.50 XLM", "The id in the M address", outer_tx_hash, `"paging_token"`])
    expect(story).toContain(part);
});

test("export and search warn while a wallet is paused, and a month that was read is clean", async () => {
  const { world, wallet, receive } = await startDesk();
  const [seen] = await receive({ muxedId: 1001n });
  const page = await openTab(world);
  const warningsAt = async (path) => {
    await page.goto(path);
    return page.getByRole("alert").allInnerTexts();
  };
  expect(await warningsAt("/deposits?q=ada")).toEqual([]);
  expect(await warningsAt("/export?since=2020-01-01")).toEqual([]);
  expect(await textOf(page)).toContain(`through ledger ${seen.ledger}`);

  await world.api.must("PATCH", `/v1/wallets/${wallet}`, { paused: true });
  const paused = [expect.stringContaining(`${wallet.slice(-6)} is paused`)];
  for (const path of ["/deposits?q=ada", "/deposits?q=nobody", `/deposits?wallet=${wallet}`])
    expect(await warningsAt(path), path).toEqual(paused);
  expect(await warningsAt("/export?since=2020-01-01&until=2020-02-01")).toEqual([]);

  const unread = "since=2020-01-01&until=2999-01-01";
  expect((await page.goto(`/export/file?${unread}`)).status()).toBe(409);
  expect(await warningsAt(`/export?${unread}`)).toEqual(paused);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("CSV").click()]);
  expect(await text(await download.createReadStream())).toContain(seen.id);
});

test("support assigns, dismisses and reopens, and a refusal keeps what was typed", async () => {
  const { world, receive, receiver, tokenFor, stored } = await startDesk();
  const [typo, dust, spam] = await receive({ memo: textMemo("1001") }, { amount: 1n }, {});
  const page = await openTab(world, { token: await tokenFor("sam", "support") });
  await page.goto("/quarantine");
  expect(await depositsListed(page)).toEqual([typo.id, spam.id]);
  expect(await textOf(page)).toContain("suggested ada");
  await Promise.all([page.waitForEvent("load"), page.getByText("Show dust").click()]);
  expect(await depositsListed(page)).toEqual([typo.id, dust.id, spam.id]);

  await page.goto(`/deposits/${typo.id}`);
  await submit(page, "Assign", { "Customer reference": "adda", Note: 'ticket "42"' });
  const form = page.getByRole("form", { name: "Assign" });
  expect(await form.innerText()).toContain("Customer reference is not a customer");
  expect(await form.getByLabel("Customer reference").inputValue()).toBe("adda");
  expect(await submit(page, "Assign", { "Customer reference": "ada" })).toMatch(
    /token:sam\s+assign.*ticket "42"/s,
  );
  await eventually(() => receiver.events("deposit.credited")).toMatchObject([
    { data: { id: typo.id, customer_ref: "ada" } },
  ]);

  await page.goto(`/deposits/${spam.id}`);
  await page.getByLabel("Reason").selectOption("refunded");
  expect(await submit(page, "Dismiss")).toContain("reason refunded");
  expect(await stored(spam)).toMatchObject({ dismissed: true });
  await submit(page, "Reopen", { Note: "the refund bounced" });

  // A colleague gets there first, so the form that was sent is no longer on the page.
  await world.api.must("POST", `/v1/deposits/${spam.id}/assign`, { customer_ref: "grace" });
  expect(await submit(page, "Assign", { "Customer reference": "ada" })).toContain("is not quarantined");
  expect(await stored(spam)).toMatchObject({ customer_ref: "grace" });
});

test("an event is redelivered with its id, and a failing endpoint is enabled again", async () => {
  const { world, receive, receiver } = await startDesk();
  const [deposit] = await receive({ muxedId: 1001n });
  const page = await openTab(world);
  await eventually(() => world.api.all(`/v1/webhooks/${receiver.id}/attempts`)).toHaveLength(1);
  await page.goto(`/deposits/${deposit.id}`);
  expect(await submit(page, "Redeliver")).toContain("will be sent again");
  const [first] = receiver.events();
  await eventually(receiver.events).toEqual([first, first]);

  receiver.answer = () => ({ status: 410, body: `${MARKUP}\u001b[2J` });
  const [missed] = await receive({ muxedId: 1002n });
  await eventually(() => world.api.must("GET", `/v1/webhooks/${receiver.id}`)).toMatchObject({
    is_failing: true,
  });
  await page.goto("/");
  await Promise.all([page.waitForEvent("load"), page.getByRole("link", { name: receiver.url }).click()]);
  expect(await textOf(page)).toContain(`${MARKUP}U+001B[2J`);
  receiver.answer = () => 200;
  expect(await submit(page, "Enable")).toContain("The endpoint is enabled");
  await eventually(() => receiver.events("deposit.credited").map(({ data }) => data.id)).toContain(missed.id);
});

test("each role sees and may do only its own acts, and an unaccepted asset takes an admin's exception", async () => {
  const { world, receive, receiver, tokenFor, stored } = await startDesk();
  const issuer = world.chain.random.account();
  const [plain, fake] = await receive({}, { muxedId: 1001n, asset: `XLM:${issuer}` });
  const [reader, support] = [await tokenFor("rae", "read-only"), await tokenFor("sam", "support")];
  const post = async (token, path) => {
    const body = new URLSearchParams({ customer_ref: "ada", note: "please", asset: fake.asset });
    return (
      await fetch(world.url + path, { method: "POST", body, headers: { authorization: `Bearer ${token}` } })
    ).status;
  };
  for (const act of ["assign", "dismiss", "reopen", "redeliver"])
    expect(await post(reader, `/deposits/${plain.id}/${act}`), act).toBe(403);
  expect(await post(reader, `/endpoints/${receiver.id}/enable`)).toBe(403);
  expect(await post(support, `/deposits/${fake.id}/credit-unaccepted`)).toBe(403);
  expect(await post(support, "/dead-letters/dismiss")).toBe(403);
  expect(await post(support, `/deposits/${fake.id}/assign`)).toBe(400);
  for (const path of ["/", `/deposits/${plain.id}`, "/export/file"])
    expect((await fetch(world.url + path)).status, path).toBe(401);

  const offered = async (token, { id }) => {
    const page = await openTab(world, { token });
    await page.goto(`/deposits/${id}`);
    return buttonsOn(page);
  };
  expect(await offered(reader, plain)).toEqual([]);
  expect(await offered(support, fake)).toEqual(["Dismiss", "Redeliver"]);

  const page = await openTab(world);
  await page.goto("/quarantine");
  expect(await textOf(page)).toContain(`XLM by ${issuer.slice(0, 6)}…${issuer.slice(-6)}`);
  await page.goto(`/deposits/${fake.id}`);
  expect(await buttonsOn(page)).toEqual(["Credit anyway", "Dismiss", "Redeliver"]);
  expect(await stored(fake)).toMatchObject({ quarantine_reason: "asset_not_accepted" });
  await page.getByLabel(`I mean to credit XLM by ${issuer}`).check();
  expect(await submit(page, "Credit anyway", { Note: "agreed with finance" })).toContain("credit unaccepted");
  await eventually(() => receiver.events("deposit.credited")).toMatchObject([{ data: { id: fake.id } }]);
});

test("every page keeps strangers' text as text, obeys its policy and fits a phone", async () => {
  const { world, wallet, receive, receiver } = await startDesk({ rpc: true });
  const { chain } = world;
  await world.addCustomer(wallet, `${MARKUP}\u202e`, {
    muxed_id: "7",
    metadata: { name: `</pre>${MARKUP}` },
  });
  const [known, held] = await receive({ muxedId: 7n }, { memo: textMemo("<b>a\u202eb\0c\u200b</b>") });
  const contract = await world.addContract();
  const market = new KeyMarket(chain.random, { contract, creators: 1, traders: 3 });
  chain.close(Array.from({ length: 12 }, () => market.next()));
  const { hash } = world.pay(wallet);
  world.provider.faults.mangle = (record) =>
    record.transaction_hash === hash ? { ...record, type: MARKUP } : record;
  await world.caughtUp(wallet, contract);
  const creator = `/contracts/${contract}/creators/${market.creators[0]}`;
  const [holder] = await world.api.all(`/v1${creator}/holders`);

  const memo = "<b>aU+202EbU+0000cU+200B</b>";
  const pages = {
    "/": "1 credited",
    "/?by=day": "1 quarantined",
    "/streams": "2 watched",
    "/deposits": `${MARKUP}U+202E`,
    [`/deposits?q=${encodeURIComponent(`">${MARKUP}`)}`]: `">${MARKUP}`,
    [`/deposits/${known.id}`]: `</pre>${MARKUP}`,
    [`/deposits/${held.id}`]: memo,
    "/deposits/unknown": "No such deposit",
    "/quarantine": memo,
    "/endpoints": receiver.url,
    [`/endpoints/${receiver.id}`]: receiver.id,
    "/dead-letters": "unreadable",
    "/contracts": contract,
    [`/contracts/${contract}`]: "key bought",
    [creator]: holder.address,
    "/export?since=2020-01-02&until=2020-01-01": "must be after",
    "/export?since=2020-01-01": "2.00",
  };
  const page = await openTab(world, { viewport: { width: 375, height: 700 } });
  for (const [path, expected] of Object.entries(pages)) {
    expect((await page.goto(path)).headers(), path).toMatchObject({
      "content-security-policy":
        "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; style-src 'self'; img-src 'self'",
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    });
    const seen = await page.locator("main").evaluate((main) => ({
      text: main.textContent,
      injected: main.querySelectorAll("img, b, script").length,
      width: document.documentElement.scrollWidth,
    }));
    expect(seen, path).toEqual({
      text: expect.stringContaining(expected),
      injected: 0,
      width: 375,
    });
    expect(seen.text, path).not.toMatch(/[\u202e\u200b]/);
  }
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("CSV").click()]);
  expect(await text(await download.createReadStream())).toContain(held.id);

  await page.goto("/dead-letters");
  await submit(page, "Read again");
  expect(await page.getByRole("alert").count()).toBe(1);
  expect(await submit(page, "Dismiss", { Note: "not a payment" })).toContain("None are open");
});

test("Bull Board works under its policy, and another site's form changes nothing there or in the console", async () => {
  const { world, wallet, receive, stored } = await startDesk();
  const [held] = await receive({});
  const targets = [`/deposits/${held.id}/assign`, "/queues/api/queues/raw/add"];
  const host = await listen(({ url }, response) =>
    response
      .setHeader("content-type", "text/html")
      .end(
        `<form method="post" action="${world.url}${url}"><button name="customer_ref" value="ada">Win</button></form>`,
      ),
  );
  const page = await openTab(world, { alsoAllowed: `http://${host}` });
  await page.goto("/");
  await page.getByRole("link", { name: "Bull Board" }).click();
  await page.getByRole("link", { name: "attributed" }).first().waitFor();
  await page.goto("/queues/queue/raw?status=completed");
  await page.getByText(wallet).first().waitFor();
  await page.getByRole("button", { name: "Clean all" }).click();
  await page.getByRole("button", { name: "Confirm" }).click();
  await eventually(() => world.api.all("/v1/audit?subject=queues")).toMatchObject([
    { action: "queue.clean" },
  ]);

  for (const target of targets) {
    await page.goto(`http://${host}${target}`);
    const [response] = await Promise.all([
      page.waitForResponse(world.url + target),
      page.getByText("Win").click(),
    ]);
    expect(response.status(), target).toBe(403);
    await page.getByText("another site").waitFor();
  }
  // A form cannot send the PUT that the board's own acts are.
  const pause = (site) =>
    fetch(`${world.url}/queues/api/queues/raw/pause`, {
      method: "PUT",
      headers: { authorization: `Bearer ${world.env.API_TOKEN}`, "sec-fetch-site": site },
    });
  expect((await pause("cross-site")).status).toBe(403);
  expect(await stored(held)).toEqual(held);
  expect(await world.context.queues.byName.raw.isPaused()).toBe(false);
  expect((await pause("same-origin")).status).toBe(200);
});

test("the overview loads without Redis, and long lists are paged with the troubled first", async () => {
  const world = await startWorld({ services: ["api"] });
  const wallets = await Promise.all(Array.from({ length: 52 }, () => world.addWallet()));
  await world.sql("update streams set gaps = '{[1,2)}' where address = $1", [wallets[30]]);
  await world.stop();
  const notRedis = await listen(({ socket }) => socket.destroy());
  await world.start(["api"], { REDIS_URL: `redis://${notRedis}` });

  const page = await openTab(world);
  await page.goto("/");
  expect(await textOf(page)).toContain("Redis cannot be reached");
  const listed = () => page.locator("tbody code").evaluateAll((cells) => cells.map(({ title }) => title));
  expect((await listed())[0]).toBe(wallets[30]);
  await page.goto("/streams");
  const first = await listed();
  await Promise.all([page.waitForEvent("load"), page.getByText("Next page").click()]);
  expect(first).toHaveLength(50);
  expect([...first, ...(await listed())].sort()).toEqual(wallets.toSorted());
});
