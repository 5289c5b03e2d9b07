import type { Finding } from "../../platform/findings/finding.ts";
import type { Database } from "../../store/db/database.ts";
import { describeServer } from "../../store/db/server.ts";
import { readRestoreState } from "../../store/deposits/restores.ts";

/** Asked of the server itself, since no process can write a heartbeat to say it. */
export async function postgresFindings(db: Database): Promise<Finding[]> {
  const message = "is read-only, so nothing is recorded. Point DATABASE_URL at a primary that takes writes.";
  return (await describeServer(db)).readOnly
    ? [{ kind: "server_unusable", degrades: true, subject: "Postgres", message }]
    : [];
}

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
