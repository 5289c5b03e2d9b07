import { addContract } from "../../libs/operations/contracts/contracts.ts";
import type { TradeLoopInput } from "../baselines/trade-loop.ts";
import { runBaseline } from "../harness/baseline.ts";
import { tradeBacklog } from "../harness/market.ts";
import { timeWithoutQueues } from "../harness/no-queue.ts";
import { costs, rate, row, versus } from "../harness/report.ts";
import { INGEST_SERVICES, Rig, type Servers } from "../harness/rig.ts";

async function contest(servers: Servers, label: string, size: number, skew: number): Promise<void> {
  const { chain, provider, contract, supply } = await tradeBacklog(size, skew);
  const source = { STELLAR_SOROBAN_RPC_URL: provider.rpcUrl };
  const added = { contract_id: contract, start_ledger: chain.firstLedger };
  const baselinePerSecond = await Rig.with(servers, source, async (rig) => {
    await rig.vacuum();
    const input: TradeLoopInput = {
      databaseUrl: String(rig.environment.DATABASE_URL),
      rpcUrl: provider.rpcUrl,
      contract,
      startLedger: chain.firstLedger,
    };
    const baseline = await runBaseline("trade-loop", input);
    row(`Seed loop, ${label}`, rate(baseline.count, baseline.seconds));

    await rig.sql("checkpoint");
    await rig.start(INGEST_SERVICES);
    const { seconds, cpuMs } = await rig.measure(async () => {
      await addContract(rig.operator, added);
      await rig.untilCursorAt(contract, chain.latestLedger);
    });
    await rig.expectRows("contract_events where type is not null", size);
    await rig.expectRows("events", size);
    await rig.expectRows("holdings, generate_series(1, balance)", supply);
    const perSecond = baseline.count / baseline.seconds;
    versus(`Landfall, ${label}`, size, seconds, perSecond, 20);
    costs(rig, cpuMs, size);
    return perSecond;
  });
  await Rig.with(servers, source, async (rig) => {
    await addContract(rig.operator, added);
    await timeWithoutQueues(rig, contract, chain.latestLedger, size, baselinePerSecond);
  });
  await provider.close();
}

export async function trades(servers: Servers, size = 100_000): Promise<void> {
  console.log(`Catch-up of ${size.toLocaleString("en")} trades among 5,000 traders`);
  await contest(servers, "200 creators", size, 0);
  await contest(servers, "nine in ten for one creator", size, 0.9);
}
