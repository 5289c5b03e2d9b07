import { afterAll, expect } from "vitest";
import { onTestFinished } from "../support/concurrently.ts";
import { startReceiver } from "../support/receiver.ts";
import { startWorld } from "../support/world.ts";
import { launchChromium } from "./chromium.ts";

// Outside any hook, since an install takes longer than one may.
const browser = await launchChromium();
afterAll(() => browser.close());

export const textMemo = (text) => ({ type: "text", value: Buffer.from(text) });

/** A signed-in tab. Its test fails on a policy violation, a script error, a dialog or a request to another host. */
export async function openTab(
  world,
  { token = world.env.API_TOKEN, alsoAllowed = undefined, ...options } = {},
) {
  const baseURL = world.url;
  const context = await browser.newContext({
    baseURL,
    httpCredentials: { username: "anyone", password: token },
    ...options,
  });
  context.setDefaultTimeout(15_000);
  const offences = [];
  await context.route(
    ({ origin }) => origin !== baseURL && origin !== alsoAllowed,
    (route) => {
      offences.push(`request to ${route.request().url()}`);
      return route.abort();
    },
  );
  const page = await context.newPage();
  page.on(
    "console",
    (message) => /Content.Security.Policy/i.test(message.text()) && offences.push(message.text()),
  );
  page.on("pageerror", (error) => offences.push(error.message));
  page.on("dialog", (dialog) => {
    offences.push(`dialog ${dialog.message()}`);
    return dialog.dismiss();
  });
  onTestFinished(async () => {
    await context.close();
    expect(offences).toEqual([]);
  });
  return page;
}

/** A wallet with two customers and a receiver. */
export async function startDesk(options = {}) {
  const world = await startWorld(options);
  const wallet = await world.addWallet({ min_amounts: { native: "0.01" } });
  const ada = await world.addCustomer(wallet, "ada", { muxed_id: "1001" });
  await world.addCustomer(wallet, "grace", { muxed_id: "1002" });
  const receiver = await startReceiver(world);
  return {
    world,
    wallet,
    ada,
    receiver,
    /** Makes a payment of each, and returns the deposits that they became. */
    async receive(...payments) {
      const hashes = payments.map((fields) => world.pay(wallet, fields).hash);
      await world.caughtUp(wallet);
      return (await world.deposits(wallet)).filter(({ tx_hash }) => hashes.includes(tx_hash));
    },
    tokenFor: async (name, role) => (await world.api.must("POST", "/v1/tokens", { name, role })).token,
    stored: ({ id }) => world.api.must("GET", `/v1/deposits/${id}`),
  };
}

/** Fills a form by its labels, sends it, and returns the text of the page that follows. */
export async function submit(page, name, fields = {}) {
  const form = page.getByRole("form", { name, exact: true });
  for (const [label, value] of Object.entries(fields)) await form.getByLabel(label).fill(value);
  await Promise.all([page.waitForEvent("load"), form.getByRole("button").click()]);
  return textOf(page);
}

export const textOf = (page) => page.locator("main").innerText();

export const buttonsOn = (page) => page.locator("main button").allInnerTexts();

export const depositsListed = (page) =>
  page.locator("tbody a").evaluateAll((links) => links.map(({ href }) => href.split("/").at(-1)));
