import { type SQL, sql } from "drizzle-orm";

/** A condition for a filter that may be absent. Drizzle's `and` skips what is undefined. */
export const when = <Value>(
  value: Value | undefined,
  condition: (value: Value) => SQL | undefined,
): SQL | undefined => (value === undefined ? undefined : condition(value));

export const inMs = (ms: number | SQL): SQL => sql`now() + ${ms}::float8 * interval '1 millisecond'`;

/** Hides how many values there are. Shown that, the planner would rather scan a table that is in memory. */
export const arrayOf = (values: string | unknown[], type: string): SQL =>
  sql`(select ${sql.param(values)}::${sql.raw(type)}[])::${sql.raw(type)}[]`;

/** For many keys of an index. */
export const anyOf = (keys: string | unknown[], type: string): SQL => sql`any(${arrayOf(keys, type)})`;

/**
 * A subquery, `found`, for the one row with a key of a unique index on two columns. With plain equalities,
 * stale statistics can lead the planner to an index that starts with the second column, and so through every
 * row that shares it. Only the unique index serves this row comparison and its order.
 */
export function rowByKey(table: string, columns: [string, string], [first, second]: [SQL, SQL]): SQL {
  const [leading, both] = [sql.raw(columns[0]), sql.raw(columns.join(", "))];
  // The test for null admits a partial index, and the upper bound ends the scan before the end of its page.
  return sql`(select * from (
      select ctid, * from ${sql.raw(table)}
      where (${both}) >= (${first}, ${second}) and ${leading} <= ${first} and ${leading} is not null
      order by ${both} limit 1) nearest
    where (${both}) = (${first}, ${second})) found`;
}

export const NOW = sql`now()`;
