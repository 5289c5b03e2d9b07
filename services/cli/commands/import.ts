import { createReadStream, statSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { columnOptions } from "../../../libs/operations/customers/csv/customer-columns.ts";
import { requireImportableSize } from "../../../libs/operations/customers/csv/upload.ts";
import { importCustomers, type importView } from "../../../libs/operations/customers/import.ts";
import { exportAddresses } from "../../../libs/operations/deposits/export.ts";
import type { OnProgress } from "../../../libs/operations/wallets/progress.ts";
import { account } from "../../../libs/platform/input/fields.ts";
import { parseInput, refuseField } from "../../../libs/platform/input/refusal.ts";
import { withOutput } from "../files.ts";
import { counted, type Format, printJson, printTable, say } from "../output.ts";
import { withProgressBar } from "../progress-bar.ts";
import { asOperator } from "../session.ts";

async function* reading(path: string, size: number, onProgress: OnProgress): AsyncGenerator<Buffer> {
  const file = createReadStream(path);
  for await (const chunk of file) {
    onProgress(file.bytesRead, size);
    yield chunk;
  }
}

function report(
  { dry_run, rows, added, updated, unchanged, generated_ids, matches }: z.output<typeof importView>,
  wasAssigning: boolean,
): void {
  const counts = `${added.toLocaleString("en")} new, ${updated.toLocaleString("en")} updated, ${unchanged.toLocaleString("en")} unchanged`;
  say(`${dry_run ? "Would import" : "Imported"} ${counted(rows, "customer")}: ${counts}.`);
  const generated = `${dry_run ? "Would generate" : "Generated"} ${counted(generated_ids, "id")}`;
  say(generated_ids > 0 ? `${generated}, for new customers that have none in the file.` : `${generated}.`);
  if (matches.length === 0) return;
  say();
  say(
    `${counted(matches.length, "quarantined deposit")} now ${matches.length === 1 ? "matches" : "match"} a customer:`,
  );
  printTable(matches, "");
  if (dry_run || !wasAssigning)
    say(`To credit them, run this with --assign${dry_run ? " and without --dry-run" : ""}.`);
}

export async function importFile(
  path: string,
  flags: Format & { wallet: string; column?: string[]; dryRun?: boolean; assign?: boolean; out?: string },
): Promise<void> {
  const { wallet, column } = parseInput(
    z.object({ wallet: account, column: columnOptions.optional() }),
    flags,
  );
  const { dryRun, assign = false, out } = flags;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) throw refuseField(path, stats ? "is a folder" : "does not exist");
  requireImportableSize(stats.size);
  if (out && dryRun) throw refuseField("--out", "cannot go with --dry-run, whose new addresses are not kept");
  if (out && resolve(out) === resolve(path))
    throw refuseField("--out", "must not be the file that is imported");

  const imported = await asOperator(assign ? ["REDIS_URL"] : [], (operator) =>
    withOutput(out, async (write) => {
      const result = await withProgressBar("bytes", (onProgress) =>
        importCustomers(operator, wallet, reading(path, stats.size, onProgress), {
          dry_run: dryRun,
          assign,
          column,
        }),
      );
      if (out) await write(await exportAddresses(operator.context.db, wallet));
      return result;
    }),
  );
  if (imported.matches.some(({ refusal }) => refusal)) process.exitCode = 1;
  if (flags.json) printJson(imported);
  else report(imported, assign);
}
