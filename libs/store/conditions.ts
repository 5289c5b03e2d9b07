import { type SQL, sql } from "drizzle-orm";

/** A condition for a filter that may be absent. Drizzle's `and` skips what is undefined. */
export const when = <Value>(
  value: Value | undefined,
  condition: (value: Value) => SQL | undefined,
): SQL | undefined => (value === undefined ? undefined : condition(value));

export const inMs = (ms: number | SQL): SQL => sql`now() + ${ms}::float8 * interval '1 millisecond'`;
