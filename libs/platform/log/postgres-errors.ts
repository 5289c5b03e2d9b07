import { rootCause } from "./errors.ts";

export const isReadOnly = (error: unknown): boolean => rootCause(error).code === "25006";

export const isUniqueViolation = (error: unknown): boolean => rootCause(error).code === "23505";

export const isLockTimeout = (error: unknown): boolean => rootCause(error).code === "55P03";

export function isDatabaseAway(error: unknown): boolean {
  const { code = "", message } = rootCause(error);
  return (
    /^(08|57P|ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN)/.test(code) ||
    /^(Connection terminated|timeout exceeded)/.test(message)
  );
}
