import { setTimeout as sleep } from "node:timers/promises";
import { ledgerOf } from "../../libs/domain/stellar/toid.ts";
import { closedGate, startFront, WORKERS } from "../sources/support.ts";
import { concurrently } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";

// The test in test/polling/backfill.test.ts, with the payment at several moments.
for (const delayMs of [0, 90, 180, 400, 1500])
  concurrently(`a new deposit ${delayMs} ms after the first jump passes held pages`, async () => {
    const gate = closedGate();
    const world = await startWorld({ services: ["api"] });
    const wallet = await world.addWallet();
    await world.addCustomer(wallet, "alice", { muxed_id: "7" });
    for (let ledger = 0; ledger < 400; ledger++)
      world.chain.close([{ operations: Array(10).fill(world.payment(wallet, { muxedId: 7n })) }]);
    world.provider.faults.delayMs = 100;
    const pages = [];
    const url = await startFront(async (path) => {
      const cursor = new URLSearchParams(path.split("?")[1]).get("cursor");
      const ledger = cursor && ledgerOf(BigInt(cursor)) - world.chain.firstLedger;
      if (cursor) pages.push(ledger);
      if (ledger >= 150 && ledger < 175) await gate.opened;
      return world.provider.url;
    });
    await world.start(WORKERS, { STELLAR_HORIZON_URL: url });
    await eventually(() => Math.max(...pages)).toBeGreaterThan(200);
    await sleep(delayMs);
    const { hash } = world.pay(wallet, { muxedId: 7n });
    const paidAt = Date.now();
    try {
      await eventually(() => world.api.all(`/v1/deposits?tx_hash=${hash}`)).toHaveLength(1);
    } finally {
      const warnings = world.logs.filter(({ level }) => !["info", "debug", 20, 30].includes(level));
      console.log(
        delayMs,
        Date.now() - paidAt,
        pages.slice(0, 60).join(),
        JSON.stringify(warnings).slice(0, 1200),
      );
      gate.open();
    }
  });
