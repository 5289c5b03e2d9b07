import type { Finding } from "../../platform/findings/finding.ts";
import { type Database, inTransaction } from "../../store/db/database.ts";
import { backlogsOf } from "../../store/outbox/backlogs.ts";
import { allCredentials, lockEndpoint, updateEndpoint } from "../../store/outbox/endpoints.ts";
import { describeBacklog } from "./endpoint-findings.ts";
import type { SecretBox } from "./secrets.ts";
import { canOpen, resealed } from "./target.ts";

/**
 * Moves what the previous key sealed to the current one, and reports what neither opens. Only dispatchers
 * do this, so whenever a secret moves, a process that can send with it is running.
 */
export async function checkKeys(db: Database, box: SecretBox): Promise<Finding[]> {
  const all = await allCredentials(db);
  for (const { id } of all.filter((credentials) => resealed(credentials, box))) {
    await inTransaction(db, async (tx) => {
      // Read again under the lock, or a secret that was just rotated would be overwritten.
      const endpoint = await lockEndpoint(tx, id);
      const changes = endpoint && resealed(endpoint, box);
      if (changes) await updateEndpoint(tx, id, changes);
    });
  }
  const unreadable = all.filter((credentials) => !canOpen(credentials, box)).map(({ id }) => id);
  return (await backlogsOf(db, unreadable)).map((backlog) => ({
    kind: "wrong_secret_key",
    degrades: true,
    subject: backlog.id,
    message: `a dispatcher cannot send to it, since its SECRET_KEY does not open the secret or headers. ${describeBacklog(backlog)}`,
  }));
}
