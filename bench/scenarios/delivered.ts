import { addCustomers, paymentBacklog, resumeWallets } from "../harness/backlog.ts";
import { addEndpoints, untilNothingOwed } from "../harness/outbox.ts";
import { startReceiver } from "../harness/receiver.ts";
import { costs, versus } from "../harness/report.ts";
import { INGEST_SERVICES, Rig, type Servers, until } from "../harness/rig.ts";
import { seedLoop } from "./deposits.ts";

export async function delivered(servers: Servers, size = 100_000): Promise<void> {
  console.log(`Catch-up of ${size.toLocaleString("en")} payments with every webhook delivered`);
  const backlog = await paymentBacklog(size, size);
  const receiver = await startReceiver();
  const baseline = await seedLoop(servers, backlog, "Seed loop, sending inline", receiver.url);
  await Rig.with(servers, { STELLAR_HORIZON_URL: backlog.provider.url }, async (rig) => {
    await addCustomers(rig, backlog);
    await addEndpoints(rig, receiver.url, 1);
    await rig.vacuum();
    await rig.start([...INGEST_SERVICES, "webhook-dispatch"]);
    receiver.arrivals.clear();
    const { seconds, cpuMs } = await rig.measure(async () => {
      await resumeWallets(rig, backlog);
      await until("every webhook", () => receiver.arrivals.size === size);
      await untilNothingOwed(rig);
    });
    await rig.expectRows("deposits where credited", size);
    versus("Landfall", size, seconds, baseline, 8);
    costs(rig, cpuMs, size);
  });
  receiver.close();
  await backlog.provider.close();
}
