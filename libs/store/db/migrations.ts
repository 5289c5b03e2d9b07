import { sql } from "drizzle-orm";
import { readMigrationFiles } from "drizzle-orm/migrator";
import { migrate as applyMigrations } from "drizzle-orm/node-postgres/migrator";
import { packagePath } from "../../platform/config/package-path.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import { rootCause } from "../../platform/log/errors.ts";
import { type Database, inTransaction, rowsOf } from "./database.ts";

export const NEWER_SCHEMA = "The database was migrated by a newer Landfall. Upgrade this process.";

const config = { migrationsFolder: packagePath("drizzle") };
const UNDEFINED_TABLE = "42P01";
let known: string[] | undefined;

export async function migrate(db: Database): Promise<void> {
  await inTransaction(db, async (tx) => {
    // Drizzle takes no lock. This one lasts until its commit, which makes pods that start together take turns.
    await tx.execute(sql`select pg_advisory_xact_lock(hashtext('landfall migrate'))`);
    await applyMigrations(tx, config);
  });
}

/** Says why this build cannot work on the database's schema, if it cannot. */
export async function schemaError(db: Database): Promise<string | undefined> {
  known ??= readMigrationFiles(config).map(({ folderMillis }) => String(folderMillis));
  const applied = await rowsOf<{ created_at: string }>(
    db,
    sql`select created_at from drizzle.__drizzle_migrations`,
  ).catch((error: unknown) => {
    if (rootCause(error).code === UNDEFINED_TABLE) return [];
    throw error;
  });
  if (applied.some(({ created_at }) => !known?.includes(created_at))) {
    return NEWER_SCHEMA;
  }
  return applied.length < known.length ? "The database needs migrating. Run `landfall migrate`." : undefined;
}

export async function requireSchema(db: Database): Promise<void> {
  const reason = await schemaError(db);
  if (reason) throw new Refusal("unavailable", reason);
}
