import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { apiClient } from "../support/api.ts";
import { onTestFinished } from "../support/concurrently.ts";
import { startWorld } from "../support/world.ts";

export const INGEST = ["api", "poller", "attributor", "store-writer"];

export const textMemo = (text) => ({ type: "text", value: Buffer.from(text) });
export const idMemo = (value) => ({ type: "id", value });

/** A world with one wallet, which accepts lumens from 0.01 up. */
export async function startDesk(services = ["api"]) {
  const world = await startWorld({ services });
  const wallet = await world.addWallet({ min_amounts: { native: "0.01" } });
  const importPath = `/v1/wallets/${wallet}/addresses/import`;
  return {
    world,
    api: world.api,
    wallet,
    importPath,
    /** With the label that curl gives a body unless told otherwise. */
    upload: (csv, query = "") =>
      world.api.post(importPath + query, csv, { "content-type": "application/x-www-form-urlencoded" }),
    customers: async () => (await world.api.all(`/v1/wallets/${wallet}/addresses`)).reverse(),
    /** Makes each payment in a ledger of its own, and returns the deposits under the same names. */
    async receive(payments) {
      const hashes = Object.entries(payments).map(([name, fields]) => [name, world.pay(wallet, fields).hash]);
      await world.caughtUp(wallet);
      const deposits = await world.deposits(wallet);
      return Object.fromEntries(
        hashes.map(([name, hash]) => [name, deposits.find(({ tx_hash }) => tx_hash === hash)]),
      );
    },
    credited: async () =>
      (await world.api.all("/v1/events"))
        .filter(({ type }) => type === "deposit.credited")
        .map(({ data }) => data.id),
    async clientFor(name, role) {
      const { token } = await world.api.must("POST", "/v1/tokens", { name, role });
      return { ...apiClient(() => world.url, token), token };
    },
  };
}

/** A path in a folder that lasts as long as the test. */
export function scratchFile(content = undefined) {
  const folder = mkdtempSync(join(tmpdir(), "landfall-desk-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "file.csv");
  if (content !== undefined) writeFileSync(path, content);
  return path;
}
