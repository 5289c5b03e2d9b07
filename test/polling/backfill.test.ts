import { expect } from "vitest";
import { ledgerOf } from "../../libs/domain/stellar/toid.ts";
import { closedGate, depositCount, gapsOf, startFront, WORKERS } from "../sources/support.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";

const LEDGERS = 400;

/** Reads a history from a slow provider. `hold` may keep back the page that starts in a ledger. */
async function startBackfill(paymentsIn, { faults = {}, hold = (_ledger) => undefined } = {}) {
  const world = await startWorld({ services: ["api"] });
  const wallet = await world.addWallet();
  await world.addCustomer(wallet, "alice", { muxed_id: "7" });
  for (let ledger = 0; ledger < LEDGERS; ledger++) {
    const operations = Array(paymentsIn(ledger)).fill(world.payment(wallet, { muxedId: 7n }));
    world.chain.close(operations.length > 0 ? [{ operations }] : []);
  }
  Object.assign(world.provider.faults, { delayMs: 100, ...faults });
  const pages = [];
  const url = await startFront(async (path) => {
    const cursor = new URLSearchParams(path.split("?")[1]).get("cursor");
    const ledger = cursor && ledgerOf(BigInt(cursor)) - world.chain.firstLedger;
    if (cursor && ledger < LEDGERS) {
      pages.push(ledger);
      await hold(ledger);
    }
    return world.provider.url;
  });
  await world.start(WORKERS, { STELLAR_HORIZON_URL: url });
  return { world, wallet, pages };
}

async function expectComplete({ world, wallet }) {
  const truth = world.chain.arrivals(wallet).map(({ operationId }) => String(operationId));
  await eventually(() => depositCount(world), 40_000).toBe(truth.length);
  const rows = await world.sql("select operation_id::text as id from deposits order by operation_id");
  expect(rows.map(({ id }) => id)).toEqual(truth);
  await world.caughtUp(wallet);
  expect(await gapsOf(world, wallet)).toEqual([]);
}

concurrently(
  "a backfill goes round a slow part, shows its progress, and lets a new deposit through",
  async () => {
    const gate = closedGate();
    const hold = (ledger) => ledger >= 150 && ledger < 175 && gate.opened;
    const backfill = await startBackfill(() => 10, { hold });
    const { world, wallet, pages } = backfill;
    // One reader alone could not get past the pages that are held.
    await eventually(() => Math.max(...pages)).toBeGreaterThan(200);

    const { hash } = world.pay(wallet, { muxedId: 7n });
    await eventually(() => world.api.all(`/v1/deposits?tx_hash=${hash}`)).toMatchObject([
      { customer_ref: "alice", quarantine_reason: null },
    ]);
    expect((await world.cli("status")).stdout).toMatch(/\b[1-9]\d?%, about .+ left/);

    gate.open();
    await expectComplete(backfill);
    await eventually(() => world.sql("select backlog_since from streams")).toEqual([{ backlog_since: null }]);
  },
);

const LOPSIDED = {
  early: (ledger) => (ledger < 40 ? 80 : Number(ledger % 97 === 0)),
  late: (ledger) => (ledger >= 370 ? 90 : 3 * Number(ledger < 250)),
};

for (const [when, paymentsIn] of Object.entries(LOPSIDED)) {
  concurrently(`a history that is busy ${when} is complete, from backends at different heights`, async () => {
    const faults = { laggingBackend: { rate: 0.3, ledgers: 25 } };
    await expectComplete(await startBackfill(paymentsIn, { faults }));
  });
}
