import { testEndpoint } from "../../../libs/operations/webhooks/attempts.ts";
import {
  endpointChanges,
  newEndpoint,
  rotation,
} from "../../../libs/operations/webhooks/endpoint-schemas.ts";
import {
  addEndpoint,
  changeEndpoint,
  enableEndpoint,
  listEndpoints,
  removeEndpoint,
  rotateSecret,
} from "../../../libs/operations/webhooks/endpoints.ts";
import { everyItem } from "../../../libs/platform/input/paging.ts";
import { parseInput, refuseField } from "../../../libs/platform/input/refusal.ts";
import { numberOrText } from "../flags.ts";
import { type Format, printJson, printRecord, printTable, say } from "../output.ts";
import { asOperator } from "../session.ts";

interface EndpointFlags extends Format {
  url?: string;
  header?: string[];
  clearHeaders?: boolean;
  event?: string[];
  wallet?: string;
  contract?: string;
  creator?: string;
}

/** No message quotes a flag, which holds a credential. */
function headersOf({ header, clearHeaders }: EndpointFlags): object | null | undefined {
  if (header && clearHeaders) throw refuseField("--header", "cannot be combined with --clear-headers");
  if (!header) return clearHeaders ? null : undefined;
  const headers = new Map<string, string>();
  for (const line of header) {
    const [, name, value = ""] = /^([^\s:]+):(.*)$/s.exec(line) ?? [];
    if (!name) throw refuseField("--header", 'must be written as "name: value"');
    if (headers.has(name)) throw refuseField(`headers.${name}`, "is given twice");
    headers.set(name, value.trim());
  }
  return Object.fromEntries(headers);
}

const inputOf = ({ url, event, wallet, contract, creator, ...flags }: EndpointFlags): object => ({
  url,
  headers: headersOf(flags),
  events: event,
  wallet,
  contract,
  creator,
});

export async function add(url: string, flags: EndpointFlags): Promise<void> {
  const input = parseInput(newEndpoint, inputOf({ ...flags, url }));
  printRecord(await asOperator(["SECRET_KEY"], (operator) => addEndpoint(operator, input)), flags);
}

export async function change(id: string, flags: EndpointFlags): Promise<void> {
  const input = parseInput(endpointChanges, inputOf(flags));
  printRecord(
    await asOperator(input.headers ? ["SECRET_KEY"] : [], (operator) => changeEndpoint(operator, id, input)),
    flags,
  );
}

export async function list({ json }: Format): Promise<void> {
  const endpoints = await asOperator([], ({ context }) =>
    everyItem((page) => listEndpoints(context.db, page)),
  );
  if (json) printJson(endpoints);
  else
    printTable(
      endpoints.map(({ id, url, is_failing, last_success_at }) => ({ id, url, is_failing, last_success_at })),
      "No endpoints.",
    );
}

export async function test(id: string, format: Format): Promise<void> {
  const attempt = await asOperator(["SECRET_KEY"], (operator) => testEndpoint(operator, id));
  printRecord(attempt, format);
  if (!attempt.succeeded) process.exitCode = 1;
}

export async function enable(id: string, format: Format): Promise<void> {
  printRecord(await asOperator([], (operator) => enableEndpoint(operator, id)), format);
}

export async function rotate(id: string, flags: Format & { overlapSeconds?: string }): Promise<void> {
  const input = parseInput(rotation, { overlap_seconds: numberOrText(flags.overlapSeconds) });
  printRecord(await asOperator(["SECRET_KEY"], (operator) => rotateSecret(operator, id, input)), flags);
}

export async function remove(id: string): Promise<void> {
  await asOperator([], (operator) => removeEndpoint(operator, id));
  say(`Deleted ${id}.`);
}
