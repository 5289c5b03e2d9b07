import { eventId, type NewEvent } from "../events/event.ts";
import { presentActivity, presentContractEvent, type SeenEvent } from "./views.ts";

/** A trade has an event of its own, so it is repeated as `contract.event` only while some endpoint takes that. */
export function announceContractEvent(
  stream: { id: number; address: string },
  event: SeenEvent,
  isRawWanted: boolean,
): NewEvent[] {
  const { activity } = event;
  const announced: NewEvent[] = [];
  const add = (type: NewEvent["type"], data: object): void => {
    announced.push({
      id: eventId(event.id, type),
      type,
      data,
      streamId: stream.id,
      creator: activity?.creator,
    });
  };
  if (activity?.type === "KEY_BOUGHT") add("trade.bought", presentActivity(stream.address, event, activity));
  if (activity?.type === "KEY_SOLD") add("trade.sold", presentActivity(stream.address, event, activity));
  if (event.topics && (isRawWanted || announced.length === 0))
    add("contract.event", presentContractEvent(stream.address, event));
  return announced;
}
