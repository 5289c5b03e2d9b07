import type { Database } from "../store/database.ts";
import { describeServer } from "../store/server.ts";
import type { Finding } from "./finding.ts";

/** Asked of the server itself, since no process can write a heartbeat to say it. */
export async function postgresFindings(db: Database): Promise<Finding[]> {
  const message = "is read-only, so nothing is recorded. Point DATABASE_URL at a primary that takes writes.";
  return (await describeServer(db)).readOnly
    ? [{ kind: "server_unusable", degrades: true, subject: "Postgres", message }]
    : [];
}
