import { declareRestored } from "../../../libs/admin/restored.ts";
import { type Format, printJson, say } from "../output.ts";
import { asOperator } from "../session.ts";

export async function restored({ json }: Format): Promise<void> {
  const { restoredThroughLedger: ledger, restoredThroughTime: time } = await asOperator(
    ["STELLAR_NETWORK"],
    declareRestored,
  );
  if (json) return printJson({ through_ledger: ledger, through_time: time });
  say(
    `Deposits quarantined up to ${ledger === null ? time?.toISOString() : `ledger ${ledger}`} are marked as possibly settled already.`,
  );
  say("Assigning one now takes --confirm-possibly-settled. Check your own books first.");
  say("A token revoked since the backup works again. Check `landfall tokens list` before you start the API.");
}
