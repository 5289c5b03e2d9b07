import { ProcessContext } from "../../app/context.ts";
import type { Operator } from "../../libs/operations/context.ts";
import { checkForRestore, recordWrites } from "../../libs/operations/repair/restored.ts";
import { type Environment, loadSettings, type Need } from "../../libs/platform/config/settings.ts";
import { createLogger } from "../../libs/platform/log/logger.ts";
import { requireSchema } from "../../libs/store/db/migrations.ts";
import { bindNetwork } from "../../libs/store/history/installation.ts";
import { adminEnvironment } from "./admin-environment.ts";

export async function withContext<Result>(
  environment: Environment,
  needs: Need[],
  work: (context: ProcessContext) => Promise<Result>,
  logTo: NodeJS.WriteStream = process.stderr,
): Promise<Result> {
  const settings = loadSettings(environment, ["DATABASE_URL", ...needs]);
  const context = new ProcessContext(settings, createLogger(settings.LOG_LEVEL, logTo));
  try {
    return await work(context);
  } finally {
    await context.close();
  }
}

export const cliOperator = (context: ProcessContext): Operator => ({
  context,
  actor: ["cli", process.env.USER].filter(Boolean).join(":"),
  role: "admin",
});

/** Runs a command on a database that is migrated and belongs to the configured network. */
export function withDatabase<Result>(
  needs: Need[],
  work: (operator: Operator) => Promise<Result>,
): Promise<Result> {
  // A command reports its own errors in words, so the log would only repeat them.
  return withContext({ ...adminEnvironment(), LOG_LEVEL: "silent" }, needs, async (context) => {
    await requireSchema(context.db);
    if (needs.includes("STELLAR_NETWORK")) await bindNetwork(context.db, context.passphrase);
    return work(cliOperator(context));
  });
}

/** The same, after a restore that no one has declared has been noticed. */
export const asOperator = <Result>(
  needs: Need[],
  work: (operator: Operator) => Promise<Result>,
): Promise<Result> =>
  withDatabase(needs, async (operator) => {
    await checkForRestore(operator.context);
    const result = await work(operator);
    // The work is done, and a database user who may only read cannot count it.
    await recordWrites(operator.context).catch(() => {});
    return result;
  });
