import { migrate as applyMigrations, schemaFault } from "../../../libs/store/migrations.ts";
import { say } from "../output.ts";
import { withContext } from "../session.ts";

export function migrate(): Promise<void> {
  return withContext(process.env, [], async ({ db }) => {
    await applyMigrations(db);
    const fault = await schemaFault(db);
    if (fault) throw new Error(fault);
    say("The database is up to date.");
  });
}
