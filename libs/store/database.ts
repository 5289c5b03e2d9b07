import type { SQL } from "drizzle-orm";
import { drizzle, type NodePgDatabase } from "drizzle-orm/node-postgres";
import type pg from "pg";
import { rootCause } from "../runtime/errors.ts";
import type { Logger } from "../runtime/logger.ts";
import { isReadOnly, Pool } from "./pool.ts";

export type Database = NodePgDatabase & { $client: Pool };
export type Transaction = NodePgDatabase & { $client: pg.PoolClient };
export type Queryable = Database | Transaction;

/** A process that freezes inside a transaction loses its locks after this long. */
export const STUCK_TRANSACTION_SECONDS = 10;

export const openDatabase = (url: string, log: Logger, lockTimeoutMs?: number): Database =>
  drizzle(new Pool(url, log, lockTimeoutMs), { casing: "snake_case" });

const sessions = new WeakMap<pg.PoolClient, Transaction>();

/** Drizzle's own hides the client, which COPY needs, and never releases one whose BEGIN failed. */
export async function inTransaction<Result>(
  db: Database,
  work: (tx: Transaction) => Promise<Result>,
  isolation: "read committed" | "repeatable read" = "read committed",
): Promise<Result> {
  const client = await db.$client.connect();
  const tx = sessions.get(client) ?? drizzle(client, { casing: "snake_case" });
  sessions.set(client, tx);
  const { lockTimeoutMs } = db.$client;
  let broken: Error | boolean = false;
  try {
    // On a large table the planner's guesses turn JIT on, which then takes seconds over a query of milliseconds.
    await client.query(
      `begin isolation level ${isolation}; set local jit = off; set local idle_in_transaction_session_timeout = '${STUCK_TRANSACTION_SECONDS}s'${lockTimeoutMs ? `; set local lock_timeout = ${lockTimeoutMs}` : ""}`,
    );
    const result = await work(tx);
    await client.query("commit");
    return result;
  } catch (error) {
    await client.query("rollback").catch(() => {
      broken = true;
    });
    if (isReadOnly(error)) broken = rootCause(error);
    throw error;
  } finally {
    client.release(broken);
  }
}

/** Ends a transaction without a commit, carrying out what it would have returned. */
export class Rollback extends Error {
  constructor(readonly outcome?: unknown) {
    super("rolled back");
  }
}

/** Reads from one moment's data, for as long as a slow reader of the result may take. */
export function inSnapshot<Result>(
  db: Database,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  const patiently = async (tx: Transaction): Promise<Result> => {
    await tx.$client.query("set local idle_in_transaction_session_timeout = 0");
    return work(tx);
  };
  return inTransaction(db, patiently, "repeatable read");
}

type Values = Record<string, unknown>;
type Runnable<Result> = { execute(values?: Values): Promise<Result> };
export type Buildable<Result> = Promise<Result> & { prepare(name: string): Runnable<Result> };

/**
 * For a query that runs with every job or tick: building its text costs drizzle more than Postgres takes to
 * answer. The statement has no name, so it also works through PgBouncer.
 */
export function builtOnce<Result>(
  build: (db: Queryable) => Buildable<Result>,
): (db: Queryable, values?: Values) => Promise<Result> {
  const built = new WeakMap<Queryable, Runnable<Result>>();
  return (db, values) => {
    const query = built.get(db) ?? build(db).prepare("");
    built.set(db, query);
    return query.execute(values);
  };
}

export const rowsOf = async <Row>(db: Queryable, query: SQL): Promise<Row[]> =>
  (await db.execute(query)).rows as Row[];

/** For a statement that always returns one row. */
export function only<Row>(rows: Row[]): Row {
  if (rows[0] === undefined) throw new Error("expected the statement to return a row");
  return rows[0];
}

export const isUniqueViolation = (error: unknown): boolean => rootCause(error).code === "23505";

export const isLockTimeout = (error: unknown): boolean => rootCause(error).code === "55P03";

export function isDatabaseAway(error: unknown): boolean {
  const { code = "", message } = rootCause(error);
  return (
    /^(08|57P|ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN)/.test(code) ||
    /^(Connection terminated|timeout exceeded)/.test(message)
  );
}
