import type { SQL } from "drizzle-orm";

/** A condition for a filter that may be absent. Drizzle's `and` skips what is undefined. */
export const when = <Value>(
  value: Value | undefined,
  condition: (value: Value) => SQL | undefined,
): SQL | undefined => (value === undefined ? undefined : condition(value));
