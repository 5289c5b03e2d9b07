import { type SQL, sql } from "drizzle-orm";

/** A condition for a filter that may be absent. Drizzle's `and` skips what is undefined. */
export const when = <Value>(
  value: Value | undefined,
  condition: (value: Value) => SQL | undefined,
): SQL | undefined => (value === undefined ? undefined : condition(value));

export const inMs = (ms: number | SQL): SQL => sql`now() + ${ms}::float8 * interval '1 millisecond'`;

/** For many keys of an index. Shown how many there are, the planner would rather scan a table that is in memory. */
export const anyOf = (keys: string | unknown[], type: string): SQL =>
  sql`any((select ${sql.param(keys)}::${sql.raw(type)}[])::${sql.raw(type)}[])`;

export const NOW = sql`now()`;
