import { changeWallet } from "../../libs/operations/wallets/wallets.ts";
import { pause } from "../../libs/platform/loop/loop.ts";
import { addCustomers, paymentBacklog } from "../harness/backlog.ts";
import { costs, milliseconds, rate, row, versus } from "../harness/report.ts";
import { INGEST_SERVICES, Rig, type Servers, until } from "../harness/rig.ts";

const PAGE_MS = 100;
const ONE_PAGE_AT_A_TIME = (200 * 1000) / PAGE_MS;

export async function backfill(servers: Servers, size = 100_000): Promise<void> {
  console.log(
    `Backfill of ${size.toLocaleString("en")} payments from a provider that takes ${PAGE_MS} ms a page`,
  );
  const backlog = await paymentBacklog(size, size);
  const {
    chain,
    provider,
    wallets: [wallet],
  } = backlog;
  await Rig.with(servers, { STELLAR_HORIZON_URL: provider.url }, async (rig) => {
    await addCustomers(rig, backlog);
    provider.faults.delayMs = PAGE_MS;
    await rig.vacuum();
    await rig.start(INGEST_SERVICES);
    const lastLedger = chain.latestLedger;
    const newDeposit = async (): Promise<number> => {
      await pause(2000);
      const { sequence } = chain.close([
        {
          operations: [
            { type: "payment", from: chain.random.account(), to: wallet, asset: "native", amount: 1n },
          ],
        },
      ]);
      const closedAt = performance.now();
      await until(
        "the new deposit",
        async () =>
          (
            await rig.sql("select from deposits where epoch = 1 and operation_id > $1::bigint << 32", [
              sequence,
            ])
          ).length > 0,
      );
      return performance.now() - closedAt;
    };
    const waiting = newDeposit();
    const { seconds, cpuMs } = await rig.measure(async () => {
      await changeWallet(rig.operator, wallet, { paused: false });
      await rig.untilCursorAt(wallet, lastLedger);
    });
    await rig.expectRows("deposits where credited", size);
    row("The most that one page at a time can do", rate(ONE_PAGE_AT_A_TIME, 1));
    versus("Landfall", size, seconds, ONE_PAGE_AT_A_TIME, 4);
    costs(rig, cpuMs, size);
    row("A new deposit meanwhile is recorded after", milliseconds(await waiting));
  });
  await provider.close();
}
