import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Chain } from "../../libs/dev/simulator/chain.ts";
import { startProvider } from "../../libs/dev/simulator/provider.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { plan } from "../../libs/pipeline/poll/plan.ts";
import { initialPlan } from "../../libs/pipeline/poll/plan-state.ts";
import { keepClosing, startFront } from "../sources/support.ts";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { eventually, startWorld } from "../support/world.ts";

for (const failures of [0, 1])
  concurrently(
    `another chain's fallback is refused, after ${failures} errors at a poller's start`,
    async () => {
      const world = await startWorld({ services: ["api"], env: { POLL_INTERVAL_MS: "200" } });
      const wallet = await world.addWallet();
      await world.addCustomer(wallet, "alice", { muxed_id: "7" });
      world.pay(wallet, { muxedId: 7n, amount: 1n });
      const other = new Chain({ seed: 2, firstLedger: 5000 });
      other.close([{ operations: [world.payment(wallet, { muxedId: 7n, amount: 666n })] }]);
      const fallback = await startProvider(other);
      onTestFinished(() => fallback.close());
      const first = await startFront(() => world.provider.url);
      const env = { STELLAR_HORIZON_URL: `${first},${fallback.url}` };
      keepClosing(() => [world.chain.close(), other.close()], 1000);
      await world.start(["attributor", "store-writer", "verifier"], env);
      const poller = await world.start(["poller"], env);
      await eventually(() => world.deposits(wallet)).toHaveLength(1);
      await poller.stop();

      // Only the poller gets the error.
      let own = failures;
      const front = await startFront(() => (own-- > 0 ? 503 : world.provider.url));
      await world.start(["poller"], { STELLAR_HORIZON_URL: `${front},${fallback.url}` });
      await sleep(3000);
      world.pay(wallet, { muxedId: 7n, amount: 2n });
      await sleep(22_000);
      const credits = (await world.api.all("/v1/events")).filter(({ type }) => type === "deposit.credited");
      console.log(
        failures,
        await world.sql("select trust from installation"),
        (await world.api.get("/health/indexer")).body.findings,
      );
      expect(credits.map(({ data }) => data.amount_stroops).sort()).toEqual(["1", "2"]);
    },
  );

test("history that an earlier start adds is not closed by its first empty page", () => {
  const hole = { after: ledgerEnd(100), through: ledgerEnd(200) };
  const stream = {
    ...{ id: 1, address: "G1", kind: "wallet", generation: "g", start: hole.after, gaps: [], quiet: [] },
    covered: [{ after: hole.through, through: ledgerEnd(400) }],
  };
  let state = initialPlan(7000, 4);
  const tell = (event, now) => {
    const planned = plan(state, event, now);
    state = planned.state;
    return planned.reads.find(({ lane }) => !lane);
  };
  tell({ type: "tip", ledger: 300 }, 1);
  const read = tell({ type: "streams", streams: [stream], oldest: 1, askedAt: 1 }, 2);
  const none = { after: hole.after, through: hole.after };
  tell(
    { type: "read", read, outcome: { jobs: [], changes: [], complete: none, quiet: hole, hasMore: false } },
    3,
  );
  state = { ...state, tip: 400 };
  const earlier = { ...stream, start: ledgerEnd(10) };
  const next = tell({ type: "streams", streams: [earlier], oldest: 1, askedAt: 100_000 }, 100_001);
  expect(next.span.after).toBe(ledgerEnd(10));
  expect(next.believesQuiet).toBe(false);
});
