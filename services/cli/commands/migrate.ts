import { migrate as applyMigrations, requireSchema } from "../../../libs/store/db/migrations.ts";
import { say } from "../output.ts";
import { withContext } from "../session.ts";

export function migrate(): Promise<void> {
  return withContext(process.env, [], async ({ db }) => {
    await applyMigrations(db);
    await requireSchema(db);
    say("The database is up to date.");
  });
}
