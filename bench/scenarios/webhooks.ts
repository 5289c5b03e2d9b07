import { pause } from "../../libs/platform/loop/loop.ts";
import type { DeliveryLoopInput } from "../baselines/delivery-loop.ts";
import { runBaseline } from "../harness/baseline.ts";
import { addEndpoints, holdBack, untilNothingOwed, writeEvents } from "../harness/outbox.ts";
import { startReceiver } from "../harness/receiver.ts";
import { costs, rate, row, versus } from "../harness/report.ts";
import { Rig, type Servers, until } from "../harness/rig.ts";

interface Contest {
  label: string;
  delayMs: number;
  endpoints: number;
  events: number;
  baselineEvents: number;
  target: number;
}

function contest(
  servers: Servers,
  { label, delayMs, endpoints, events, baselineEvents, target }: Contest,
): Promise<void> {
  return Rig.with(servers, {}, async (rig) => {
    const receiver = await startReceiver(delayMs);
    await addEndpoints(rig, receiver.url, endpoints);
    await writeEvents(rig, events);
    const release = await holdBack(rig);
    await rig.vacuum();
    const input: DeliveryLoopInput = {
      databaseUrl: String(rig.environment.DATABASE_URL),
      url: receiver.url,
      count: baselineEvents,
    };
    const baseline = await runBaseline("delivery-loop", input);
    row(`Sequential loop, ${label}`, rate(baseline.count, baseline.seconds));

    receiver.arrivals.clear();
    await rig.start(["webhook-dispatch"]);
    const total = events * endpoints;
    const { seconds, cpuMs } = await rig.measure(async () => {
      await release();
      await until("every delivery", () => receiver.arrivals.size === total);
      await untilNothingOwed(rig);
    });
    await rig.expectRows("delivery_attempts", total);
    versus(`Landfall, ${label}`, total, seconds, baseline.count / baseline.seconds, target);
    costs(rig, cpuMs, total);
    receiver.close();
  });
}

function besideAHangingEndpoint(servers: Servers): Promise<void> {
  return Rig.with(servers, {}, async (rig) => {
    const [hanging, healthy] = [await startReceiver(3_600_000), await startReceiver()];
    await addEndpoints(rig, hanging.url, 1);
    await addEndpoints(rig, healthy.url, 1, "deposit.pending");
    await writeEvents(rig, 10_000);
    await rig.start(["webhook-dispatch"]);
    await until("the hanging requests", () => hanging.arrivals.size > 0);
    let worstMs = 0;
    for (let sent = 1; sent <= 50; sent++) {
      const startedAt = performance.now();
      rig.context.queues.wakeDispatchers(await writeEvents(rig, 1, "deposit.pending"));
      await until("a delivery", () => healthy.arrivals.size === sent, 1);
      worstMs = Math.max(worstMs, performance.now() - startedAt);
      await pause(250);
    }
    row("Worst delay beside 10,000 hanging", `${Math.round(worstMs)} ms`, "(target under 1,000)");
    hanging.close();
    healthy.close();
  });
}

export async function webhooks(servers: Servers, size = 100_000): Promise<void> {
  console.log(`Delivery of ${size.toLocaleString("en")} webhooks by one dispatcher`);
  await contest(servers, {
    label: "an instant receiver",
    delayMs: 0,
    endpoints: 1,
    events: size,
    baselineEvents: size / 5,
    target: 4,
  });
  await contest(servers, {
    label: "ten receivers of 50 ms",
    delayMs: 50,
    endpoints: 10,
    events: size / 10,
    baselineEvents: 100,
    target: 100,
  });
  await besideAHangingEndpoint(servers);
}
