import { stringify } from "csv-stringify/sync";
import {
  type Reconciliation,
  reconcileRequest,
  reconcile as reconcileWallet,
} from "../../../libs/operations/repair/reconcile.ts";
import { SPREADSHEET_CSV } from "../../../libs/platform/input/csv-cells.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { type LedgerFlags, ledgerRangeIn } from "../flags.ts";
import { counted, type Format, printJson, printTable, say } from "../output.ts";
import { withProgressBar } from "../progress-bar.ts";
import { asOperator } from "../session.ts";

const CSV_COLUMNS =
  "kind deposit_id ledger operation_id tx_hash asset amount detail repaired chain_count chain_amount stored_count stored_amount difference from_ledger to_ledger".split(
    " ",
  );

function printCsv({ differences, totals, unchecked }: Reconciliation): void {
  const rows = [
    ...differences,
    ...totals.map((total) => ({ kind: "total", ...total })),
    ...unchecked.map((range) => ({ kind: "unchecked", ...range })),
  ];
  process.stdout.write(stringify(rows, { ...SPREADSHEET_CSV, columns: CSV_COLUMNS }));
}

function printReport({
  wallet,
  from_ledger,
  to_ledger,
  agrees,
  differences,
  totals,
  unchecked,
}: Reconciliation): void {
  say(`${wallet}, ledgers ${from_ledger} to ${to_ledger}`);
  say();
  printTable(totals, "No deposits.");
  say();
  printTable(
    differences.map(({ tx_hash: _, ledger: __, ...shown }) => shown),
    "No differences.",
  );
  say();
  for (const range of unchecked)
    say(
      `Ledgers ${range.from_ledger} to ${range.to_ledger} were not checked: the provider does not have them.`,
    );
  const repaired = differences.filter((difference) => difference.repaired).length;
  if (repaired > 0)
    say(`Recorded ${counted(repaired, "missing deposit")}. Run this again to see the books as they are now.`);
  else if (differences.length > 0)
    say(`The books and the chain have ${counted(differences.length, "difference")}.`);
  if (agrees) say("The books agree with the chain.");
}

export async function reconcile(
  flags: Format & LedgerFlags & { wallet: string; provider?: string; repair?: boolean; csv?: boolean },
): Promise<void> {
  const { wallet, provider, repair } = flags;
  const request = parseInput(reconcileRequest, { wallet, provider, repair, ...ledgerRangeIn(flags) });
  const report = await asOperator(
    [
      "STELLAR_NETWORK",
      ...(provider ? [] : ["PROVIDER" as const]),
      ...(repair ? ["REDIS_URL" as const] : []),
    ],
    (operator) => withProgressBar("ledgers", (onProgress) => reconcileWallet(operator, request, onProgress)),
  );
  if (!report.agrees) process.exitCode = 1;
  if (flags.json) printJson(report);
  else (flags.csv ? printCsv : printReport)(report);
}
