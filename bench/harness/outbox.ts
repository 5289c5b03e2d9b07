import { randomBytes } from "node:crypto";
import { type EventType, eventId } from "../../libs/domain/events/event.ts";
import { addEndpoint } from "../../libs/operations/webhooks/endpoints.ts";
import { inTransaction } from "../../libs/store/db/database.ts";
import { emit, type WakeUp } from "../../libs/store/outbox/outbox.ts";
import { type Rig, until } from "./rig.ts";

const BATCH = 500;
/** Makes a body about as long as a deposit's. */
const FILLER = "x".repeat(680);

export async function addEndpoints(
  rig: Rig,
  url: string,
  count: number,
  type: EventType = "deposit.credited",
): Promise<void> {
  for (let made = 0; made < count; made++)
    await addEndpoint(rig.operator, { url: `${url}/${made}`, events: [type] });
}

export async function writeEvents(
  rig: Rig,
  count: number,
  type: EventType = "deposit.credited",
): Promise<WakeUp> {
  const events = Array.from({ length: Math.min(count, BATCH) }, () => ({
    id: eventId(randomBytes(16).toString("hex"), type),
    type,
    data: { filler: FILLER },
  }));
  const wakeUp = await inTransaction(rig.context.db, (tx) => emit(tx, events));
  return count > BATCH ? writeEvents(rig, count - BATCH, type) : wakeUp;
}

export const untilNothingOwed = (rig: Rig): Promise<void> =>
  until("the outbox to empty", async () => (await rig.sql("select from deliveries limit 1")).length === 0);

/** Lets running dispatchers at a backlog that was written before they started, all at one moment. */
export async function holdBack(rig: Rig): Promise<() => Promise<void>> {
  await rig.sql("update endpoints set is_failing = true");
  return async () => {
    const endpoints = (await rig.sql("update endpoints set is_failing = false returning id")).map(
      ({ id }) => id,
    );
    rig.context.queues.wakeDispatchers({ endpoints, firstEventId: "evt_bench", count: 1 });
  };
}
