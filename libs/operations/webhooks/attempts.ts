import { randomBytes } from "node:crypto";
import { z } from "zod";
import { eventBody } from "../../domain/events/event.ts";
import { isSuccess, Sender } from "../../pipeline/deliver/sender.ts";
import { targetOf } from "../../pipeline/deliver/target.ts";
import { plainText } from "../../platform/input/fields.ts";
import { decodeSerialCursor, type Listing, pageQuery, toListing } from "../../platform/input/paging.ts";
import { found } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import { type Database, inTransaction } from "../../store/db/database.ts";
import { type Attempt, logAttempts, selectAttempts } from "../../store/outbox/attempts.ts";
import { findEndpoint } from "../../store/outbox/endpoints.ts";
import type { Operator } from "../context.ts";
import { asEndpointId, getEndpoint } from "./endpoints.ts";

export const attemptQuery = pageQuery.extend({ event_id: plainText(200).optional() });

export const attemptView = z
  .object({
    endpoint_id: z.string(),
    event_id: z.string().nullable().describe("Null for a test"),
    started_at: z.string(),
    duration_ms: z.int(),
    succeeded: z.boolean(),
    status_code: z.int().nullable(),
    error: z.string().nullable().describe("Why there was no answer"),
    response: z.string().nullable().describe("The first kilobyte of a failure's body"),
  })
  .meta({ id: "Attempt" });
export type AttemptView = z.output<typeof attemptView>;

export const presentAttempt = (
  attempt: Attempt & { endpointId: string; eventId: string | null },
): AttemptView => ({
  endpoint_id: attempt.endpointId,
  event_id: attempt.eventId,
  started_at: attempt.startedAt.toISOString(),
  duration_ms: attempt.durationMs,
  succeeded: isSuccess(attempt),
  status_code: attempt.statusCode,
  error: attempt.error,
  response: attempt.response,
});

export async function listAttempts(
  db: Database,
  endpointId: string,
  query: z.output<typeof attemptQuery>,
): Promise<Listing<AttemptView>> {
  await getEndpoint(db, endpointId);
  const filter = { endpointId, eventId: query.event_id, before: decodeSerialCursor(query.cursor) };
  return toListing(
    await selectAttempts(db, filter, query.limit + 1),
    query.limit,
    ({ id }) => [id],
    presentAttempt,
  );
}

/** Sends one signed `endpoint.test` at once. It is not retried, and changes nothing about the endpoint. */
export async function testEndpoint({ context, actor }: Operator, endpointId: string): Promise<AttemptView> {
  const endpoint = found(await findEndpoint(context.db, asEndpointId(endpointId)), "endpoint");
  const target = targetOf(endpoint, context.secretBox);
  const id = `evt_${randomBytes(16).toString("hex")}_test`;
  const body = eventBody(
    { id, type: "endpoint.test", data: { endpoint_id: endpointId } },
    new Date().toISOString(),
  );
  const sender = new Sender(context.guard, context.settings.WEBHOOK_TIMEOUT);
  const attempt = await sender.send(target, id, body);
  await sender.close();
  await inTransaction(context.db, async (tx) => {
    await logAttempts(tx, endpointId, [{ eventSeq: null, attempt }]);
    await audit(tx, actor, "webhook.test", endpointId);
  });
  return presentAttempt({ ...attempt, endpointId, eventId: null });
}
