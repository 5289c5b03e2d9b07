import { type SQL, sql } from "drizzle-orm";
import { boolean, integer, numeric, pgTable, text } from "drizzle-orm/pg-core";
import { refuseFields } from "../../platform/input/refusal.ts";
import { copyInto } from "../db/copy.ts";
import { only, rowsOf, type Transaction } from "../db/database.ts";
import { lockCustomers, numericMemoClashes, takesNumericMemos } from "./numeric-memos.ts";

export interface CustomerRow {
  line: number;
  customerRef: string;
  muxedId: bigint;
  /** False where the file gives none, and the id is a new random one. */
  hasId: boolean;
  memoText: string | null;
  metadata: string | null;
}

export interface LineError {
  line: number;
  message: string;
}

// A file's rows wait in a temporary table, so that memory stays flat and Postgres finds the clashes.
const staged = pgTable("staged_customers", {
  line: integer().notNull(),
  customerRef: text().notNull(),
  muxedId: numeric({ mode: "bigint" }).notNull(),
  hasId: boolean().notNull(),
  memoText: text(),
  metadata: text(),
});

/** A file that comes through a pipe may pause for longer than a worker's transaction is allowed to. */
const READ_TIMEOUT = "60s";

export async function beginStaging(tx: Transaction): Promise<void> {
  await tx.execute(
    sql.raw(`set local idle_in_transaction_session_timeout = '${READ_TIMEOUT}'; set local work_mem = '64MB'; set local lock_timeout = 0;
      create temporary table staged_customers (
        line integer, customer_ref text collate "C", muxed_id numeric, has_id boolean, memo_text text collate "C", metadata text
      ) on commit drop`),
  );
}

export const stageCustomers = (tx: Transaction, rows: CustomerRow[]): Promise<void> =>
  copyInto(tx, staged, rows, ({ line, customerRef, muxedId, hasId, memoText, metadata }) => ({
    line,
    customerRef,
    muxedId,
    hasId,
    memoText,
    metadata,
  }));

const repeats = (column: string, name: string, among: SQL): SQL => sql`
  select line, format('%s %s is also on line %s', ${name}::text, to_json(value::text), first) as message
  from (select line, ${sql.raw(column)} as value, min(line) over (partition by ${sql.raw(column)}) as first from staged_customers where ${among}) numbered
  where line > first`;

const takenBy = (column: string, among: SQL, streamId: number): SQL => sql`
  select line, format('%s %s belongs to %s', ${column}::text, to_json(file.${sql.raw(column)}::text), to_json(stored.customer_ref))
  from staged_customers file join addresses stored on stored.${sql.raw(column)} = file.${sql.raw(column)} and stream_id = ${streamId}
  where stored.customer_ref <> file.customer_ref and ${among}`;

/** Duplicates in the file and clashes with what is stored, by line. Imports into one wallet take turns from here on. */
export async function findClashes(
  tx: Transaction,
  streamId: number,
  limit: number,
): Promise<{ errors: LineError[]; count: number }> {
  // The wallet before its customers, as everywhere else.
  await takesNumericMemos(tx, streamId);
  await lockCustomers(tx, streamId);
  await tx.execute(sql`analyze staged_customers`);
  const errors = await rowsOf<LineError & { count: number }>(
    tx,
    sql`select line, message, (count(*) over ())::integer from (
        ${repeats("customer_ref", "customer_ref", sql`true`)}
        union all ${repeats("muxed_id", "muxed_id", sql`has_id`)}
        union all ${repeats("memo_text", "memo_text", sql`memo_text is not null`)}
        union all ${takenBy("muxed_id", sql`has_id`, streamId)}
        union all ${takenBy("memo_text", sql`true`, streamId)}
        union all select line, format('%s already has %s', to_json(customer_ref), case
            when has_id and stored.muxed_id <> file.muxed_id then 'muxed_id ' || stored.muxed_id else 'memo_text ' || to_json(stored.memo_text) end)
          from staged_customers file join addresses stored using (customer_ref)
          where stream_id = ${streamId} and ((has_id and stored.muxed_id <> file.muxed_id) or stored.memo_text <> file.memo_text)
      ) errors order by line limit ${limit}`,
  );
  return { errors, count: errors[0]?.count ?? 0 };
}

/** Adds the new customers. One that exists keeps its id, and takes the file's metadata and a memo text that it lacked. */
export async function applyStaged(
  tx: Transaction,
  streamId: number,
): Promise<{ added: number; updated: number }> {
  const updated = await tx.execute(sql`
    update addresses stored set memo_text = coalesce(stored.memo_text, file.memo_text),
      memo_text_added_at = case when stored.memo_text is null and file.memo_text is not null then now() else memo_text_added_at end, metadata = coalesce(file.metadata::json, stored.metadata)
    from staged_customers file
    where stream_id = ${streamId} and stored.customer_ref = file.customer_ref
      and ((stored.memo_text is null and file.memo_text is not null) or file.metadata <> coalesce(stored.metadata::text, ''))`);
  const added = await rowsOf<{ count: number }>(
    tx,
    sql`with fresh as materialized (
        select * from staged_customers file
        where not exists (
          select from addresses where customer_ref = file.customer_ref and stream_id = ${streamId}
            -- One who was added with other details since the check fails the insert, and with it the import.
            and (not has_id or muxed_id = file.muxed_id) and (file.memo_text is null or memo_text = file.memo_text)
        ) order by line
      ), added as (
        insert into addresses (stream_id, customer_ref, muxed_id, memo_text, metadata)
        select ${streamId}, customer_ref, muxed_id, memo_text, metadata::json from fresh returning 1
      ) select count(*)::integer from added`,
  );
  const clashes = (await takesNumericMemos(tx, streamId))
    ? await numericMemoClashes(tx, streamId, sql`staged_customers`)
    : [];
  if (clashes.length > 0)
    throw refuseFields(
      clashes.map(({ line, message }) => ({ field: `line ${line}`, message })),
      "conflict",
    );
  return { added: only(added).count, updated: updated.rowCount ?? 0 };
}

/** After a large import, so that the next query is not planned for an empty table. */
export async function analyseAddresses(tx: Transaction): Promise<void> {
  await tx.execute(sql`analyze (skip_locked) addresses`);
}

/** Once the staged rows are applied: how many customers were stored with the random id that their row was given. */
export async function countGeneratedIds(tx: Transaction, streamId: number): Promise<number> {
  const rows = await rowsOf<{ count: number }>(
    tx,
    sql`select count(*)::integer from staged_customers join addresses using (customer_ref, muxed_id)
      where stream_id = ${streamId} and not has_id`,
  );
  return only(rows).count;
}
