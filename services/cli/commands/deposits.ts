import {
  assignDeposit,
  assignment,
  depositDismissal,
  dismissDeposit,
  exception,
  reopenDeposit,
  reopening,
} from "../../../libs/operations/deposits/quarantine.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { type Format, printRecord } from "../output.ts";
import { asOperator } from "../session.ts";

export async function assign(
  id: string,
  customerRef: string,
  flags: Format & { note?: string; confirmPossiblySettled?: boolean; asset?: string },
): Promise<void> {
  const { note, confirmPossiblySettled, asset } = flags;
  const given = { customer_ref: customerRef, note, confirm_possibly_settled: confirmPossiblySettled };
  const input =
    asset === undefined ? parseInput(assignment, given) : parseInput(exception, { ...given, asset });
  printRecord(await asOperator(["REDIS_URL"], (operator) => assignDeposit(operator, id, input)), flags);
}

export async function dismiss(id: string, { json, ...flags }: Format): Promise<void> {
  const input = parseInput(depositDismissal, flags);
  printRecord(await asOperator([], (operator) => dismissDeposit(operator, id, input)), { json });
}

export async function reopen(id: string, { json, ...flags }: Format): Promise<void> {
  const input = parseInput(reopening, flags);
  printRecord(await asOperator([], (operator) => reopenDeposit(operator, id, input)), { json });
}
