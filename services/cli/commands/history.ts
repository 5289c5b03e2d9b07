import { acceptGaps, gapAcceptance } from "../../../libs/operations/repair/accept-gaps.ts";
import { epochRequest, startEpoch } from "../../../libs/operations/repair/new-epoch.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { type LedgerFlags, ledgerRangeIn, numberOrText } from "../flags.ts";
import { type Format, printJson, printTable, say } from "../output.ts";
import { asOperator } from "../session.ts";

export async function newEpoch(flags: Format & { startLedger?: string }): Promise<void> {
  const request = parseInput(epochRequest, { start_ledger: numberOrText(flags.startLedger) });
  const started = await asOperator(["STELLAR_NETWORK", "PROVIDER"], (operator) =>
    startEpoch(operator, request),
  );
  if (flags.json) return printJson(started);
  say(`Epoch ${started.epoch} has begun. Earlier deposits and events are kept.`);
  printTable(started.streams, "Nothing is watched.");
}

export async function acceptGap(
  address: string,
  flags: Format & LedgerFlags & { note: string },
): Promise<void> {
  const request = parseInput(gapAcceptance, { address, note: flags.note, ...ledgerRangeIn(flags) });
  const result = await asOperator([], (operator) => acceptGaps(operator, request));
  if (flags.json) return printJson(result);
  for (const { from_ledger, to_ledger } of result.accepted)
    say(`Accepted ledgers ${from_ledger} to ${to_ledger} as lost.`);
}
