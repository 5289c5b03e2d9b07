import { redact } from "./redact.ts";

/** The innermost cause. Drizzle's own message lists a query's parameters, which are users' data. */
export function rootCause(error: unknown): Error & { code?: string } {
  if (!(error instanceof Error)) return new Error(String(error));
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error.cause instanceof Error ? rootCause(error.cause) : error;
}

export const describeError = (error: unknown): string => redact(rootCause(error).message);
