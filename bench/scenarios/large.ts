import { type Backlog, paymentBacklog } from "../harness/backlog.ts";
import { timeCommands, timeImport, timeProviderCommands } from "../harness/commands.ts";
import { fill } from "../harness/filled.ts";
import { startReceiver } from "../harness/receiver.ts";
import { milliseconds, rate, row } from "../harness/report.ts";
import { type Timings, timeRequests } from "../harness/requests.ts";
import { Rig, type Servers } from "../harness/rig.ts";
import { catchUp } from "./deposits.ts";

const PAYMENTS = 100_000;

function measureAt(
  servers: Servers,
  backlog: Backlog,
  deposits: number,
  emptySeconds: number,
  smaller?: Timings,
): Promise<Timings> {
  console.log(
    `\nWith ${deposits.toLocaleString("en")} deposits, a fifth as many customers and trades, and 1,000 wallets and endpoints`,
  );
  return Rig.with(servers, {}, async (rig) => {
    const receiver = await startReceiver();
    const cast = await fill(rig, deposits, receiver.url);
    const [url = ""] = await rig.start(["api"]);
    const timings = await timeRequests(rig, cast, url);
    for (const [label, { medianMs, p99Ms }] of timings) {
      const before = smaller?.get(label)?.medianMs;
      row(
        label,
        milliseconds(p99Ms),
        `p99, median ${milliseconds(medianMs)}${before ? `, ${(medianMs / before).toFixed(1)}x that on a tenth` : ""}`,
      );
    }
    row("api, peak memory", `${rig.processes[0]?.megabytes("peak")} MB`);
    await rig.stopServices();
    await timeCommands(rig, cast);
    const { seconds } = await catchUp(rig, backlog);
    row(
      `Catch-up of ${PAYMENTS.toLocaleString("en")} more`,
      rate(PAYMENTS, seconds),
      `${Math.round((100 * emptySeconds) / seconds)}% of the speed when empty (target 70%)`,
    );
    await rig.stopServices();
    await timeImport(rig, backlog.wallets[0], (2 * deposits) / 5);
    await timeProviderCommands(rig, backlog);
    receiver.close();
    return timings;
  });
}

/** Every route, page and command, on a database of some size and on one a tenth of it. */
export async function large(servers: Servers, size = 5_000_000): Promise<void> {
  const backlog = await paymentBacklog(PAYMENTS, PAYMENTS);
  const { seconds } = await Rig.with(servers, {}, (rig) => catchUp(rig, backlog));
  row("Catch-up on an empty database", rate(PAYMENTS, seconds));
  await measureAt(servers, backlog, size, seconds, await measureAt(servers, backlog, size / 10, seconds));
  await backlog.provider.close();
}
