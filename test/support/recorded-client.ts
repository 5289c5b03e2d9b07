import { OPEN_END } from "../../libs/domain/ranges/spans.ts";
import { SYSTEM_CLOCK } from "../../libs/platform/loop/clock.ts";
import { arrivalFromWire } from "../../libs/platform/queues/wire.ts";

/** Stands in for a provider's client, with `get` or `post` answering from recordings. */
export const recordedClient = (answers) => ({
  name: "recorded",
  clock: SYSTEM_CLOCK,
  withoutKeys: String,
  page: (_name, _urgency, request) => request((size) => size),
  ...answers,
});

/** What a source reads for some wallets, by way of a job's JSON, so that whatever that drops is missing here too. */
export async function arrivalsFrom(source, addresses, after) {
  const { records } = await source.read({
    kind: "wallet",
    addresses,
    after,
    through: OPEN_END,
    urgency: "tip",
  });
  return records.flatMap(({ address, record }) => {
    if (record.unreadable) throw new Error(record.unreadable);
    return JSON.parse(JSON.stringify(record.arrivals)).map((wire) => ({
      wallet: address,
      arrival: arrivalFromWire(wire),
    }));
  });
}
