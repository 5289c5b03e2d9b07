import { paymentBacklog } from "../harness/backlog.ts";
import { costs, row, versus } from "../harness/report.ts";
import { Rig, type Servers } from "../harness/rig.ts";
import { catchUp, seedLoop } from "./deposits.ts";

/** The same payments from each kind of provider, to one wallet and spread over many. */
export async function sources(servers: Servers, size = 20_000): Promise<void> {
  console.log(`Catch-up of ${size.toLocaleString("en")} payments from each source`);
  let baseline = 0;
  const oneWallet = new Map<string, number>();
  for (const wallets of [1, 1000]) {
    const backlog = await paymentBacklog(size, size, wallets);
    const { provider } = backlog;
    baseline ||= await seedLoop(servers, backlog, "Seed loop, one wallet from Horizon");
    for (const [name, source] of Object.entries({
      Horizon: { STELLAR_HORIZON_URL: provider.url },
      RPC: { STELLAR_SOROBAN_RPC_URL: provider.rpcUrl },
    })) {
      await Rig.with(servers, {}, async (rig) => {
        const { seconds, cpuMs } = await catchUp(rig, backlog, source);
        versus(`${wallets === 1 ? "One wallet" : "1,000 wallets"} from ${name}`, size, seconds, baseline);
        if (wallets === 1) oneWallet.set(name, seconds);
        else
          row(
            "  Share of one wallet's speed",
            `${Math.round((100 * (oneWallet.get(name) ?? 0)) / seconds)}%, target 70%`,
          );
        costs(rig, cpuMs, size);
      });
    }
    await provider.close();
  }
}
