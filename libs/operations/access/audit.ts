import { z } from "zod";
import { plainText } from "../../platform/input/fields.ts";
import { decodeSerialCursor, type Listing, pageQuery, toListing } from "../../platform/input/paging.ts";
import { type AuditRow, selectAudit } from "../../store/access/audit.ts";
import type { Database } from "../../store/db/database.ts";

export const auditQuery = pageQuery.extend({
  subject: plainText(200).optional().describe("A deposit's or endpoint's id, or an address"),
});

export const auditView = z
  .object({
    at: z.string(),
    actor: z.string(),
    action: z.string(),
    subject: z.string(),
    detail: z.record(z.string(), z.unknown()),
  })
  .meta({ id: "AuditEntry" });
export type AuditView = z.output<typeof auditView>;

export const presentAudit = ({ at, actor, action, subject, detail }: AuditRow): AuditView => ({
  at: at.toISOString(),
  actor,
  action,
  subject,
  detail,
});

export async function listAudit(
  db: Database,
  { limit, cursor, subject }: z.output<typeof auditQuery>,
): Promise<Listing<AuditView>> {
  const rows = await selectAudit(
    db,
    { subjects: subject === undefined ? undefined : [subject], before: decodeSerialCursor(cursor) },
    limit + 1,
  );
  return toListing(rows, limit, ({ id }) => [id], presentAudit);
}
