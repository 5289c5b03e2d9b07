import { z } from "zod";
import { ATTRIBUTION_RULES } from "../../domain/deposits/deposit.ts";
import { depositView, presentDeposit } from "../../domain/deposits/view.ts";
import { MAX_PAGE_SIZE } from "../../platform/input/paging.ts";
import { found } from "../../platform/input/refusal.ts";
import { selectAudit } from "../../store/access/audit.ts";
import type { Database } from "../../store/db/database.ts";
import { findDeposit, rawRecordOf } from "../../store/deposits/deposits.ts";
import { selectAttempts } from "../../store/outbox/attempts.ts";
import { eventsAbout } from "../../store/outbox/redelivery.ts";
import { auditView, presentAudit } from "../access/audit.ts";
import { attemptView, presentAttempt } from "../webhooks/attempts.ts";
import { asDepositId } from "./deposits.ts";

export const storyView = z.object({
  deposit: depositView,
  attributed_by: z.enum(ATTRIBUTION_RULES).nullable(),
  in_doubt: z.boolean().describe("Its ledger has been replaced, and it has not been found again yet"),
  provider: z.string(),
  recorded_at: z.string(),
  raw: z.unknown(),
  acts: z.array(auditView),
  events: z.array(
    z.object({
      id: z.string(),
      type: z.string(),
      timestamp: z.string(),
      owed: z.array(z.object({ endpoint_id: z.string(), next_attempt_at: z.string().nullable() })),
      attempts: z.array(attemptView).describe("The latest 200"),
    }),
  ),
});
export type Story = z.output<typeof storyView>;

/** All that is known of one deposit. Acts and attempts are newest first, and events oldest first. */
export async function storyOf(db: Database, id: string): Promise<Story> {
  const deposit = found(await findDeposit(db, asDepositId(id)), "deposit");
  const [raw, events] = await Promise.all([rawRecordOf(db, id), eventsAbout(db, id)]);
  const subjects = [id, String(deposit.operationId), ...events.map((event) => event.id)];
  const [acts, attempts] = await Promise.all([
    selectAudit(db, { subjects }, MAX_PAGE_SIZE),
    Promise.all(events.map((event) => selectAttempts(db, { eventId: event.id }, MAX_PAGE_SIZE))),
  ]);
  return {
    deposit: presentDeposit(deposit),
    attributed_by: deposit.attributedBy,
    in_doubt: deposit.inDoubt && deposit.status !== "reversed",
    provider: deposit.provider,
    recorded_at: deposit.recordedAt.toISOString(),
    raw,
    acts: acts.map(presentAudit),
    events: events.map(({ id, type, body, owed }, index) => ({
      id,
      type,
      timestamp: JSON.parse(body).timestamp,
      owed: owed.map(({ endpoint_id, due_at }) => ({
        endpoint_id,
        next_attempt_at: due_at && new Date(due_at).toISOString(),
      })),
      attempts: (attempts[index] ?? []).map(presentAttempt),
    })),
  };
}
