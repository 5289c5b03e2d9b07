import { replay as replayRange, replayRequest } from "../../../libs/operations/repair/replay.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { type LedgerFlags, ledgerRangeIn } from "../flags.ts";
import { type Format, printJson, printTable, say } from "../output.ts";
import { withProgressBar } from "../progress-bar.ts";
import { asOperator } from "../session.ts";

export async function replay(
  address: string | undefined,
  flags: Format & LedgerFlags & { dryRun?: boolean },
): Promise<void> {
  const request = parseInput(replayRequest, {
    address,
    ...ledgerRangeIn(flags),
    dry_run: flags.dryRun,
  });
  const results = await asOperator(["REDIS_URL", "STELLAR_NETWORK", "PROVIDER"], (operator) =>
    withProgressBar("ledgers", (onProgress) => replayRange(operator, request, onProgress)),
  );
  if (results.some(({ unavailable }) => unavailable.length > 0)) process.exitCode = 1;
  if (flags.json) return printJson(results);
  printTable(results, "Nothing is watched.");
  if (flags.dryRun) say("This was a dry run, so nothing was recorded.");
}
