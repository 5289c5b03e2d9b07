import { type DestinationStream, type Logger, pino } from "pino";
import { rootCause } from "./errors.ts";
import { escapeControls } from "./escape.ts";
import { redact } from "./redact.ts";

export type { Logger };

export function createLogger(level: string, destination?: DestinationStream): Logger {
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      // JSON leaves some controls as they are, and logs are read in terminals.
      hooks: { streamWrite: (line) => `${escapeControls(redact(line.trimEnd()))}\n` },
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
