import { declareRestored } from "../../../libs/operations/repair/restored.ts";
import { counted, type Format, printJson, say } from "../output.ts";
import { withDatabase } from "../session.ts";

export async function restored({ json }: Format): Promise<void> {
  const {
    restoredThroughLedger: ledger,
    restoredThroughTime: time,
    suspendedTokens,
  } = await withDatabase(["STELLAR_NETWORK"], declareRestored);
  if (json)
    return printJson({ through_ledger: ledger, through_time: time, suspended_tokens: suspendedTokens });
  say(
    `Deposits quarantined up to ${ledger === null ? time?.toISOString() : `ledger ${ledger}`} are marked as possibly settled already.`,
  );
  say("Assigning one now takes --confirm-possibly-settled. Check your own books first.");
  if (suspendedTokens > 0)
    say(
      `Suspended ${counted(suspendedTokens, "named token")}, since a revocation may have been lost. Run \`landfall tokens keep <name>\` for each that is still good.`,
    );
}
