import { existsSync, readFileSync } from "node:fs";
import { type Environment, loadSettings, type Need } from "../../libs/config/settings.ts";
import { Refusal, refuseField } from "../../libs/input/refusal.ts";
import { Context, type Operator } from "../../libs/runtime/context.ts";
import { createLogger } from "../../libs/runtime/logger.ts";
import { bindNetwork } from "../../libs/store/installation.ts";
import { schemaFault } from "../../libs/store/migrations.ts";

/** Written by `landfall start` while it runs, so that commands in the same folder reach its private servers. */
export const RUNNING_FILE = ".landfall/running.json";

export function adminEnvironment(): Environment {
  if (process.env.DATABASE_URL || !existsSync(RUNNING_FILE)) return process.env;
  return { ...process.env, ...JSON.parse(readFileSync(RUNNING_FILE, "utf8")) };
}

export async function withContext<Result>(
  environment: Environment,
  needs: Need[],
  work: (context: Context) => Promise<Result>,
  logTo: NodeJS.WriteStream = process.stderr,
): Promise<Result> {
  const settings = loadSettings(environment, ["DATABASE_URL", ...needs]);
  const context = new Context(settings, createLogger(settings.LOG_LEVEL, logTo));
  try {
    return await work(context);
  } finally {
    await context.close();
  }
}

export const cliOperator = (context: Context): Operator => ({
  context,
  actor: ["cli", process.env.USER].filter(Boolean).join(":"),
  role: "admin",
});

/** Runs an admin command on a database that is migrated and belongs to the configured network. */
export function asOperator<Result>(
  needs: Need[],
  work: (operator: Operator) => Promise<Result>,
): Promise<Result> {
  // A command reports its own faults in words, so the log would only repeat them.
  return withContext({ ...adminEnvironment(), LOG_LEVEL: "silent" }, needs, async (context) => {
    const fault = await schemaFault(context.db);
    if (fault) throw new Refusal("unavailable", fault);
    if (needs.includes("STELLAR_NETWORK")) await bindNetwork(context.db, context.passphrase);
    return work(cliOperator(context));
  });
}

/** A flag's text as the API would take it, so that both are checked by one schema. */
export const numberOrText = (text: string | undefined): number | string | undefined =>
  text && /^\d+$/.test(text) ? Number(text) : text;

export function parseJsonFlag(name: string, text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw refuseField(name, "is not valid JSON");
  }
}

export interface LedgerFlags {
  fromLedger?: string;
  toLedger?: string;
}

export const ledgerRangeIn = (flags: LedgerFlags): object => ({
  from_ledger: numberOrText(flags.fromLedger),
  to_ledger: numberOrText(flags.toLedger),
});
