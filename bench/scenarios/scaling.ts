import { addCustomers, type Backlog, paymentBacklog, resumeWallets } from "../harness/backlog.ts";
import { startDelayProxy } from "../harness/delay-proxy.ts";
import { addEndpoints, holdBack, untilNothingOwed, writeEvents } from "../harness/outbox.ts";
import { startReceiver } from "../harness/receiver.ts";
import { rate, row } from "../harness/report.ts";
import { Rig, type Servers } from "../harness/rig.ts";

const RECEIVER_MS = 250;
const ENDPOINTS = 2;
/** Any nearer, and four writers would wait for the processor, not for Postgres. */
const POSTGRES_MS = 150;

type Speed = (processes: number) => Promise<number>;

/** Each count of processes gets work in proportion, so that every run takes about as long. */
async function compare(label: string, perSecond: Speed): Promise<void> {
  let single = 0;
  for (const processes of [1, 2, 4]) {
    const speed = await perSecond(processes);
    single ||= speed;
    row(
      `${processes} ${label}`,
      rate(speed, 1),
      processes > 1 ? `${Math.round((100 * speed) / (single * processes))}% of linear (target 80%)` : "",
    );
  }
}

const dispatchers =
  (servers: Servers, size: number): Speed =>
  (processes) =>
    Rig.with(servers, {}, async (rig) => {
      const receiver = await startReceiver(RECEIVER_MS);
      await addEndpoints(rig, receiver.url, ENDPOINTS);
      await writeEvents(rig, size * processes);
      const release = await holdBack(rig);
      await rig.start(Array(processes).fill("webhook-dispatch"));
      const { seconds } = await rig.measure(async () => {
        await release();
        await untilNothingOwed(rig);
      });
      receiver.close();
      await rig.expectRows("delivery_attempts", size * processes * ENDPOINTS);
      return receiver.arrivals.size / seconds;
    });

function writersOn(servers: Servers, backlog: Backlog, processes: number): Promise<number> {
  const { chain, provider, wallets, payments } = backlog;
  return Rig.with(servers, { STELLAR_HORIZON_URL: provider.url }, async (rig) => {
    await addCustomers(rig, backlog);
    const proxy = await startDelayProxy(String(rig.environment.DATABASE_URL), POSTGRES_MS);
    await Promise.all([
      rig.start(["poller", "attributor"]),
      rig.start(Array(processes).fill("store-writer"), { DATABASE_URL: proxy.url }),
    ]);
    const { seconds } = await rig.measure(async () => {
      await resumeWallets(rig, backlog);
      await rig.untilCursorAt(wallets[0], chain.latestLedger);
    });
    await rig.expectRows("deposits where credited", payments);
    await rig.stopServices();
    proxy.close();
    await provider.close();
    return payments / seconds;
  });
}

export async function scaling(servers: Servers, size = 3000): Promise<void> {
  console.log(
    `Scaling out: receivers that take ${RECEIVER_MS} ms, and one wallet's backlog with Postgres ${POSTGRES_MS} ms away`,
  );
  await compare("webhook-dispatch", dispatchers(servers, size));
  await compare("store-writer", async (processes) =>
    writersOn(servers, await paymentBacklog(8 * size * processes, 1000), processes),
  );
}
