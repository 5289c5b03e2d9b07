import { readFileSync } from "node:fs";
import {
  addContract,
  changeContract,
  contractChanges,
  newContract,
} from "../../../libs/operations/contracts/contracts.ts";
import { rebuild as rebuildContract } from "../../../libs/operations/contracts/rebuild.ts";
import { parseInput, refuseField } from "../../../libs/platform/input/refusal.ts";
import { numberOrText } from "../flags.ts";
import { counted, type Format, printJson, printRecord, say } from "../output.ts";
import { withProgressBar } from "../progress-bar.ts";
import { asOperator } from "../session.ts";

interface ContractFlags extends Format {
  startLedger?: string;
  mapping?: string;
  paused?: boolean;
}

function readMapping(file: string): unknown {
  try {
    // The decoder also drops the byte order mark that Windows editors write.
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file)));
  } catch (error) {
    throw refuseField("--mapping", `cannot be read as a JSON file: ${(error as Error).message}`);
  }
}

const inputOf = (id: string, { startLedger, mapping, paused }: ContractFlags): object => ({
  contract_id: id,
  start_ledger: numberOrText(startLedger),
  mapping: mapping === undefined ? undefined : readMapping(mapping),
  paused,
});

function show({ mapping, ...contract }: { mapping: { events: unknown[] } }, format: Format): void {
  printRecord(
    { ...contract, mapping: format.json ? mapping : counted(mapping.events.length, "rule") },
    format,
  );
}

export async function add(id: string, flags: ContractFlags): Promise<void> {
  const input = parseInput(newContract, inputOf(id, flags));
  show(await asOperator(["STELLAR_NETWORK"], (operator) => addContract(operator, input)), flags);
}

export async function change(id: string, flags: ContractFlags): Promise<void> {
  const input = parseInput(contractChanges, inputOf(id, flags));
  show(await asOperator(["STELLAR_NETWORK"], (operator) => changeContract(operator, id, input)), flags);
}

export async function rebuild(id: string, { json }: Format): Promise<void> {
  const rebuilt = await asOperator([], (operator) =>
    withProgressBar("events", (onProgress) => rebuildContract(operator, id, onProgress)),
  );
  if (json) printJson(rebuilt);
  else
    say(
      `Refolded ${counted(rebuilt.events, "event")}: ${rebuilt.reinterpreted} read differently, ${rebuilt.faulty} undecodable.`,
    );
}
