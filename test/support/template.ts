import pg from "pg";
import { createLogger } from "../../libs/platform/log/logger.ts";
import { openDatabase } from "../../libs/store/db/database.ts";
import { migrate } from "../../libs/store/db/migrations.ts";

export const TEMPLATE = "migrated";

export const withPath = (url, path) => Object.assign(new URL(url), { pathname: `/${path}` }).href;

export async function execute(url, statement) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    await client.query(statement);
  } finally {
    await client.end();
  }
}

/** Migrates the database that each test clones. */
export async function prepareTemplate(url) {
  await execute(url, `create database ${TEMPLATE}`);
  const db = openDatabase(withPath(url, TEMPLATE), createLogger("silent"));
  await migrate(db).finally(() => db.$client.end());
}
