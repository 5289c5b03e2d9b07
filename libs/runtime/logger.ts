import { type DestinationStream, type Logger, pino } from "pino";
import { redact, rootCause } from "./redact.ts";

export type { Logger };

export function createLogger(level: string, destination?: DestinationStream): Logger {
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: { streamWrite: redact },
      serializers: {
        // Only these three: clients hang URLs, commands and credentials on their errors.
        err: (error: unknown) => {
          const { message, code, stack } = rootCause(error);
          return { message, code, stack };
        },
      },
    },
    destination,
  );
}
