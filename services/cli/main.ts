#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { describeError } from "../../libs/platform/log/errors.ts";
import { isDatabaseAway } from "../../libs/platform/log/postgres-errors.ts";
import { printError } from "./output.ts";
import { program } from "./program.ts";

// On a large machine V8 lets the heap grow to four times what is live before it collects.
setFlagsFromString("--heap-growing-percent=75");

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // A reader such as `head` may leave before the end.
  if (error.code === "EPIPE") process.exit();
  printError(`The output is incomplete: ${describeError(error)}`);
  process.exit(1);
});

try {
  await program.parseAsync();
} catch (error) {
  printError(
    isDatabaseAway(error)
      ? `DATABASE_URL: Postgres cannot be reached: ${describeError(error)}`
      : describeError(error),
  );
  process.exitCode = 1;
}
