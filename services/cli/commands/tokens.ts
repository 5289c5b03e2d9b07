import {
  addToken,
  keepToken,
  listTokens,
  newToken,
  revokeToken,
} from "../../../libs/operations/access/tokens.ts";
import { everyItem } from "../../../libs/platform/input/paging.ts";
import { parseInput } from "../../../libs/platform/input/refusal.ts";
import { type Format, printJson, printRecord, printTable } from "../output.ts";
import { asOperator } from "../session.ts";

export async function add(name: string, flags: Format & { role: string }): Promise<void> {
  const input = parseInput(newToken, { name, role: flags.role });
  printRecord(await asOperator([], (operator) => addToken(operator, input)), flags);
}

export async function list({ json }: Format): Promise<void> {
  const tokens = await asOperator([], ({ context }) => everyItem((page) => listTokens(context.db, page)));
  if (json) printJson(tokens);
  else printTable(tokens, "No named tokens.");
}

export async function revoke(name: string, format: Format): Promise<void> {
  printRecord(await asOperator([], (operator) => revokeToken(operator, name)), format);
}

export async function keep(name: string, format: Format): Promise<void> {
  printRecord(await asOperator([], (operator) => keepToken(operator, name)), format);
}
