#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";
import { describeError } from "../../libs/runtime/redact.ts";
import { complain } from "./output.ts";
import { program } from "./program.ts";

// On a large machine V8 lets the heap grow to four times what is live before it collects.
setFlagsFromString("--heap-growing-percent=75");

// A reader such as `head` may leave before the end.
process.stdout.on("error", () => process.exit());

try {
  await program.parseAsync();
} catch (error) {
  const { isDatabaseAway } = await import("../../libs/store/database.ts");
  complain(
    isDatabaseAway(error)
      ? `DATABASE_URL: Postgres cannot be reached: ${describeError(error)}`
      : describeError(error),
  );
  process.exitCode = 1;
}
