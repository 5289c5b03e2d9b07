import { describeCompleteness } from "../../../libs/operations/deposits/completeness.ts";
import { exportDeposits, exportQuery, sumsOf } from "../../../libs/operations/deposits/export.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { inSnapshot } from "../../../libs/store/db/database.ts";
import { withOutput } from "../files.ts";
import { counted, type Format, printError, printJson, say } from "../output.ts";
import { withProgressBar } from "../progress-bar.ts";
import { asOperator } from "../session.ts";

export async function exportFile({
  json,
  out,
  allowIncomplete = false,
  ...flags
}: Format & { out?: string; allowIncomplete?: boolean }): Promise<void> {
  const query = parseInput(exportQuery, {
    ...(json && !out && { format: "jsonl" }),
    ...flags,
    allow_incomplete: String(allowIncomplete),
  });
  // One snapshot, so that the totals are those of the very rows written.
  const { totals, ...completeness } = await asOperator([], ({ context }) =>
    withOutput(out, (write) =>
      inSnapshot(context.db, async (tx) => {
        const completeness = await withProgressBar("deposits", async (onProgress) => {
          const exported = await exportDeposits(context, query, tx, out ? onProgress : undefined);
          await write(exported.chunks);
          return exported.completeness;
        });
        return { ...completeness, totals: await sumsOf(tx, query) };
      }),
    ),
  );
  if (json && out) return printJson({ ...completeness, totals });
  // Where the rows go to stdout, the totals keep out of their way.
  const tell = out ? say : printError;
  for (const { asset, count, amount, by_outcome } of totals) {
    const parts = Object.entries(by_outcome).map(([outcome, sum]) => `${sum.amount} ${outcome}`);
    tell(`${asset}: ${amount} in ${counted(count, "deposit")} (${parts.join(", ")})`);
  }
  if (totals.length === 0) tell("No deposits.");
  if (!completeness.complete) printError("The export is incomplete.");
  for (const line of describeCompleteness(completeness)) (completeness.complete ? tell : printError)(line);
}
