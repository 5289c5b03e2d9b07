import { Chain } from "../../libs/dev/simulator/chain.ts";
import { KeyMarket } from "../../libs/dev/simulator/creator-keys.ts";
import { startProvider } from "../../libs/dev/simulator/provider.ts";
import { depositTraffic } from "../../libs/dev/simulator/traffic.ts";
import { addContract } from "../../libs/operations/contracts/contracts.ts";
import { addAddress } from "../../libs/operations/customers/addresses.ts";
import { addWallet } from "../../libs/operations/wallets/wallets.ts";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { pause } from "../../libs/platform/loop/loop.ts";
import { addEndpoints } from "../harness/outbox.ts";
import { startReceiver } from "../harness/receiver.ts";
import { row } from "../harness/report.ts";
import { Rig, type Servers } from "../harness/rig.ts";

const LEDGER_MS = 5000;
/** V8 compacts each heap once in a process's first minute and a half, which is part of starting. */
const COOLDOWN_SECONDS = 90;

/** Every service, watching one wallet and one contract. `closeLedgers` closes them in real time, each with so much traffic. */
async function whileWatching(
  servers: Servers,
  work: (rig: Rig, closeLedgers: (seconds: number, transactions: number) => Promise<void>) => Promise<void>,
): Promise<void> {
  const chain = new Chain({ seed: 1 });
  const { random } = chain;
  const customers = Array.from({ length: 100 }, (_, index) => ({
    customerRef: `customer-${index}`,
    muxedId: BigInt(index),
  }));
  const [wallet, contract] = [random.account(), random.contract()];
  const market = new KeyMarket(random, { contract, creators: 50, traders: 1000 });
  const [provider, healthy, away] = [
    await startProvider(chain),
    await startReceiver(),
    await startReceiver(),
  ];
  away.close();
  await Rig.with(
    servers,
    { STELLAR_HORIZON_URL: provider.url, STELLAR_SOROBAN_RPC_URL: provider.rpcUrl },
    async (rig) => {
      await addWallet(rig.operator, { account: wallet });
      await addContract(rig.operator, { contract_id: contract });
      for (const { customerRef, muxedId } of customers)
        await addAddress(rig.operator, wallet, { customer_ref: customerRef, muxed_id: muxedId });
      for (const { url } of [healthy, away]) await addEndpoints(rig, url, 1);
      await rig.start([...SERVICE_NAMES]);
      await work(rig, async (seconds, transactions) => {
        for (let ledger = 0; ledger < (seconds * 1000) / LEDGER_MS; ledger++) {
          chain.close(
            Array.from({ length: transactions }, (_, index) =>
              index % 2 ? market.next() : depositTraffic(random, { wallet, customers, assets: ["native"] }),
            ),
          );
          await pause(LEDGER_MS);
        }
      });
    },
  );
  healthy.close();
  await provider.close();
}

export function idle(servers: Servers, seconds = 60): Promise<void> {
  console.log("Idle: every service in its own process, while empty ledgers close");
  return whileWatching(servers, async (rig, closeLedgers) => {
    await closeLedgers(COOLDOWN_SECONDS, 0);
    const measured = await rig.measure(() => closeLedgers(seconds, 0));
    const share = (names: readonly string[]): string =>
      `${(names.reduce((sum, name) => sum + (measured.cpuMs[name] ?? 0), 0) / measured.seconds / 10).toFixed(2)}%`;
    row("All services", share(SERVICE_NAMES), "of a core (target under 2%)");
    for (const name of Object.keys(measured.cpuMs)) row(`  ${name}`, share([name]));
  });
}

export function soak(servers: Servers, seconds = 900): Promise<void> {
  console.log("Soak: 500 payments and 500 trades a ledger, one receiver working and one away. Megabytes:");
  return whileWatching(servers, async (rig, closeLedgers) => {
    console.log(`  minute ${[...SERVICE_NAMES, "Redis"].join(" ")}`);
    for (let step = 1; step <= 5; step++) {
      await closeLedgers(seconds / 5, 1000);
      const redisBytes = Number(/used_memory:(\d+)/.exec(await rig.context.queues.redis.info("memory"))?.[1]);
      const cells = rig.processes.map((service) =>
        String(service.megabytes("now")).padStart(service.name.length),
      );
      console.log(
        `  ${((step * seconds) / 300).toFixed(0).padStart(6)} ${cells.join(" ")} ${(redisBytes / 2 ** 20).toFixed(0).padStart(5)}`,
      );
    }
    row(
      "Highest peak of any service",
      `${Math.max(...rig.processes.map((service) => service.megabytes("peak")))} MB`,
      "(target under 256)",
    );
  });
}
