import { pipeline } from "node:stream/promises";
import { getTableName, sql, type Table } from "drizzle-orm";
import { toSnakeCase } from "drizzle-orm/casing";
import { from as copyFrom } from "pg-copy-streams";
import { type Database, STUCK_TRANSACTION_SECONDS, type Transaction } from "./database.ts";
import { APPLICATION_NAME } from "./pool.ts";

type Value = string | number | bigint | boolean | Buffer | Date | null | undefined;

/** Larger strings and buffers each get fresh pages from the kernel, which costs more than encoding them. */
const CHUNK_LENGTH = 60_000;

const SPECIAL = /[\\\n\r\t]/g;
const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function encode(value: Value): string {
  if (typeof value === "string") {
    return value.search(SPECIAL) < 0 ? value : value.replace(SPECIAL, (char) => ESCAPES[char] ?? char);
  }
  if (value === null || value === undefined) return "\\N";
  if (typeof value !== "object") return String(value);
  return value instanceof Date ? value.toISOString() : `\\\\x${value.toString("hex")}`;
}

/**
 * Inserts a row for each item with COPY, the cheapest way for both sides. Every row must have the keys of the first, in order.
 * Rows are made as they are sent, so that they are garbage before the collector has to move them.
 */
export async function copyInto<T extends Table, Item>(
  tx: Transaction,
  table: T,
  items: Item[],
  rowOf: (item: Item, index: number) => { [Key in keyof T["$inferInsert"]]: Value },
): Promise<void> {
  if (items[0] === undefined) return;
  const columns = Object.keys(rowOf(items[0], 0))
    .map((key) => `"${toSnakeCase(key)}"`)
    .join(", ");
  const stream = tx.$client.query(copyFrom(`copy ${getTableName(table)} (${columns}) from stdin`));
  // One chunk at a time: pg-copy-streams throws from an event handler if Postgres refuses a row while it holds several.
  await pipeline(function* () {
    let chunk = "";
    for (const [index, item] of items.entries()) {
      chunk += `${Object.values<Value>(rowOf(item, index)).map(encode).join("\t")}\n`;
      if (chunk.length < CHUNK_LENGTH) continue;
      yield chunk;
      chunk = "";
    }
    yield chunk;
  }, stream);
}

/** No Postgres timeout fires while COPY or a half-sent statement waits for a silent client, and its locks would block other writers. */
export async function endStuckStatements(db: Database): Promise<void> {
  await db.execute(sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and usename = current_user and application_name = ${APPLICATION_NAME}
      and state = 'active' and wait_event = 'ClientRead'
      and query_start < now() - make_interval(secs => ${STUCK_TRANSACTION_SECONDS})`);
}
