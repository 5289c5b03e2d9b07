import { and, desc, inArray, lt } from "drizzle-orm";
import { when } from "../db/conditions.ts";
import type { Queryable, Transaction } from "../db/database.ts";
import { auditLog } from "../schema/streams.ts";

export type AuditRow = typeof auditLog.$inferSelect;

/** Takes a transaction, so that no act is ever without its row. */
export async function audit(
  tx: Transaction,
  actor: string,
  action: string,
  subject: string,
  detail: object = {},
): Promise<void> {
  await tx.insert(auditLog).values({ actor, action, subject, detail: { ...detail } });
}

export const selectAudit = (
  db: Queryable,
  filter: { subjects?: string[]; before?: bigint },
  limit: number,
): Promise<AuditRow[]> =>
  db
    .select()
    .from(auditLog)
    .where(
      and(
        filter.subjects && inArray(auditLog.subject, filter.subjects),
        when(filter.before, (value) => lt(auditLog.id, value)),
      ),
    )
    .orderBy(desc(auditLog.id))
    .limit(limit);
