import type { Finding } from "../../platform/findings/finding.ts";
import type { Database } from "../../store/db/database.ts";
import { readRestoreState } from "../../store/deposits/restores.ts";

export async function restoreFindings(db: Database): Promise<Finding[]> {
  const { noticedCause, suspendedTokens } = await readRestoreState(db);
  const notices = {
    database_restored:
      noticedCause &&
      `${noticedCause}. Changes made just before may be lost, so quarantined deposits are marked as possibly settled`,
    tokens_suspended:
      suspendedTokens > 0 &&
      `${suspendedTokens} named tokens are suspended after a restore. Keep or revoke each one`,
  };
  return Object.entries(notices).flatMap(([kind, message]) =>
    message ? { kind, degrades: false, subject: null, message } : [],
  );
}
