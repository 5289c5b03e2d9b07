import { exportDeposits, exportQuery, totalsOf } from "../../../libs/admin/export.ts";
import { parseInput } from "../../../libs/input/refusal.ts";
import { inSnapshot } from "../../../libs/store/database.ts";
import { withOutput } from "../files.ts";
import { complain, counted, type Format, printJson, say } from "../output.ts";
import { withProgressBar } from "../progress-bar.ts";
import { asOperator } from "../session.ts";

export async function exportFile({ json, out, ...flags }: Format & { out?: string }): Promise<void> {
  const query = parseInput(exportQuery, { ...(json && !out && { format: "jsonl" }), ...flags });
  // One snapshot, so that the totals are those of the very rows written.
  const { totals } = await asOperator([], ({ context }) =>
    withOutput(out, (write) =>
      inSnapshot(context.db, async (tx) => {
        await withProgressBar("deposits", async (onProgress) =>
          write(await exportDeposits(tx, query, out ? onProgress : undefined)),
        );
        return totalsOf(tx, query);
      }),
    ),
  );
  if (json && out) return printJson({ totals });
  // Where the rows go to stdout, the totals keep out of their way.
  const tell = out ? say : complain;
  for (const { asset, count, amount, by_outcome } of totals) {
    const parts = Object.entries(by_outcome).map(([outcome, sum]) => `${sum.amount} ${outcome}`);
    tell(`${asset}: ${amount} in ${counted(count, "deposit")} (${parts.join(", ")})`);
  }
  if (totals.length === 0) tell("No deposits.");
}
