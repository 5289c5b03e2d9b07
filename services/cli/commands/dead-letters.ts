import {
  dismissal,
  dismissDeadLetter,
  listDeadLetters,
} from "../../../libs/operations/repair/dead-letters.ts";
import { everyItem } from "../../../libs/platform/input/paging.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { type Format, printJson, printTable, say } from "../output.ts";
import { asOperator } from "../session.ts";

export async function list({ json }: Format): Promise<void> {
  const letters = await asOperator([], ({ context }) =>
    everyItem((page) => listDeadLetters(context.db, page)),
  );
  if (json) printJson(letters);
  else
    printTable(
      letters.map(({ id, stream, toid, kind, cause }) => ({ id, stream, toid, kind, cause })),
      "No dead letters.",
    );
}

export async function dismiss(id: string, flags: { note: string }): Promise<void> {
  const input = parseInput(dismissal, flags);
  await asOperator([], (operator) => dismissDeadLetter(operator, id, input));
  say(`Dismissed dead letter ${id}.`);
}
