import { assignDeposit, assignment } from "../../../libs/admin/quarantine.ts";
import { parseInput } from "../../../libs/input/refusal.ts";
import { type Format, printRecord } from "../output.ts";
import { asOperator } from "../session.ts";

export async function assign(
  id: string,
  customerRef: string,
  flags: Format & { note?: string; confirmPossiblySettled?: boolean },
): Promise<void> {
  const input = parseInput(assignment, {
    customer_ref: customerRef,
    note: flags.note,
    confirm_possibly_settled: flags.confirmPossiblySettled,
  });
  printRecord(await asOperator(["REDIS_URL"], (operator) => assignDeposit(operator, id, input)), flags);
}
