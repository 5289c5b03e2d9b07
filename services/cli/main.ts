#!/usr/bin/env node
import { describeError } from "../../libs/runtime/redact.ts";
import { complain } from "./output.ts";
import { program } from "./program.ts";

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
