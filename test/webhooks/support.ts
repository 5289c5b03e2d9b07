import { inTransaction } from "../../libs/store/db/database.ts";
import { emit } from "../../libs/store/outbox/outbox.ts";
import { startWorld } from "../support/world.ts";

/** A world without the deposit pipeline, whose events come from `publish`. */
export const startOutbox = (env = {}, options = {}) =>
  startWorld({ services: ["api", "webhook-dispatch"], env, ...options });

export const eventsNamed = (ids) => ids.map((id) => ({ id, type: "contract.event", data: {} }));

/** Commits events with these ids in one transaction. */
export async function publish({ context }, ...ids) {
  context.queues.wakeDispatchers(await inTransaction(context.db, (tx) => emit(tx, eventsNamed(ids))));
}

export const numbered = (count, prefix = "evt_") => Array.from({ length: count }, (_, n) => `${prefix}${n}`);

export const acceptedIds = (receiver, type = undefined) =>
  [...new Set(receiver.events(type).map(({ id }) => id))].sort();

export const requestsFor = (receiver, id) => receiver.requests.filter(({ event }) => event.id === id);

export const attemptsAt = async (world, { id }) =>
  (await world.api.all(`/v1/webhooks/${id}/attempts`)).reverse();

export const isFailing = async (world, { id }) =>
  (await world.api.must("GET", `/v1/webhooks/${id}`)).is_failing;

export const owedTo = async (world, { id }) =>
  (await world.sql("select count(*)::integer from deliveries where endpoint_id = $1", [id]))[0].count;

export const findingsOf = async (world, wanted) =>
  (await world.api.get("/health/indexer")).body.findings.filter(({ kind }) => kind === wanted);

/** A host name that only this resolver knows. */
export const resolvingTo =
  (...addresses) =>
  async () =>
    addresses.map((address) => ({ address, family: 4 }));
