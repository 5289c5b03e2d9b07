import { cursorLedgerOf } from "../../libs/domain/ranges/progress.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import type { Environment } from "../../libs/platform/config/settings.ts";
import { findStreams } from "../../libs/store/streams/streams.ts";
import type { DepositLoopInput } from "../baselines/deposit-loop.ts";
import { addCustomers, type Backlog, paymentBacklog, resumeWallets } from "../harness/backlog.ts";
import { runBaseline } from "../harness/baseline.ts";
import { timeWithoutQueues } from "../harness/no-queue.ts";
import { costs, rate, row, versus } from "../harness/report.ts";
import { INGEST_SERVICES, Rig, type Servers } from "../harness/rig.ts";

/** Runs the seed's loop over a backlog, and returns its speed. */
export function seedLoop(
  servers: Servers,
  backlog: Backlog,
  label: string,
  webhookUrl?: string,
): Promise<number> {
  const {
    chain,
    provider,
    wallets: [wallet],
    payments,
  } = backlog;
  return Rig.with(servers, { STELLAR_HORIZON_URL: provider.url }, async (rig) => {
    await addCustomers(rig, backlog);
    await rig.vacuum();
    const { count, seconds } = await runBaseline("deposit-loop", {
      databaseUrl: String(rig.environment.DATABASE_URL),
      horizonUrl: provider.url,
      wallet,
      cursor: String(ledgerEnd(chain.firstLedger - 1)),
      webhookUrl,
    } satisfies DepositLoopInput);
    await rig.expectRows("seed_transactions where address_id is not null", payments);
    row(label, rate(count, seconds));
    return count / seconds;
  });
}

/** Times the three ingest services over a backlog, and checks what they recorded. */
export async function catchUp(
  rig: Rig,
  backlog: Backlog,
  source: Environment = { STELLAR_HORIZON_URL: backlog.provider.url },
): ReturnType<Rig["measure"]> {
  const { chain, wallets, payments } = backlog;
  await addCustomers(rig, backlog);
  await rig.vacuum();
  await rig.start(INGEST_SERVICES, source);
  const measured = await rig.measure(async () => {
    await resumeWallets(rig, backlog);
    // One query finds those that are behind, since asking after a thousand in turn would itself take a while.
    for (let behind = [wallets[0]]; behind.length > 0; ) {
      await rig.untilCursorAt(String(behind.at(-1)), chain.latestLedger);
      const streams = wallets.length > 1 ? await findStreams(rig.context.db, wallets) : [];
      behind = streams
        .filter((each) => cursorLedgerOf(each) < chain.latestLedger)
        .map(({ address }) => address);
    }
  });
  const isOurs = `stream_id in (select id from streams where address = any('{${wallets}}'))`;
  await rig.expectRows(`deposits where credited and ${isOurs}`, payments);
  await rig.expectRows(`events where type = 'deposit.credited' and ${isOurs}`, payments);
  return measured;
}

export async function deposits(servers: Servers, size = 100_000): Promise<void> {
  console.log(`Catch-up of ${size.toLocaleString("en")} payments over as many customers`);
  const backlog = await paymentBacklog(size, size);
  const baseline = await seedLoop(servers, backlog, "Seed loop");
  await Rig.with(servers, {}, async (rig) => {
    const { seconds, cpuMs } = await catchUp(rig, backlog);
    versus("Landfall", size, seconds, baseline, 15);
    costs(rig, cpuMs, size);
  });
  await Rig.with(servers, { STELLAR_HORIZON_URL: backlog.provider.url }, async (rig) => {
    await addCustomers(rig, backlog);
    await timeWithoutQueues(rig, backlog.wallets[0], backlog.chain.latestLedger, size, baseline);
  });
  await backlog.provider.close();
}
