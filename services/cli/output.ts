import { escapeControls } from "../../libs/platform/log/escape.ts";
import { redact } from "../../libs/platform/log/redact.ts";

export interface Format {
  json?: boolean;
}

function cell(value: unknown): string {
  if (value === null || value === undefined) return "-";
  return escapeControls(typeof value === "object" ? JSON.stringify(value) : String(value));
}

export function say(line = ""): void {
  process.stdout.write(`${escapeControls(line)}\n`);
}

export function printError(message: string): void {
  process.stderr.write(`${redact(message).trimEnd().split("\n").map(escapeControls).join("\n")}\n`);
}

export const printJson = (value: unknown): void => say(JSON.stringify(value));

function printColumns(rows: unknown[][]): void {
  const cells = rows.map((row) => row.map(cell));
  const widths = cells.reduce<number[]>(
    (widest, row) => row.map((text, at) => Math.max(text.length, widest[at] ?? 0)),
    [],
  );
  for (const row of cells)
    say(
      row
        .map((text, at) => text.padEnd(widths[at] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}

export function printTable(rows: object[], whenEmpty: string): void {
  if (!rows[0]) say(whenEmpty);
  else printColumns([Object.keys(rows[0]).map((key) => key.toUpperCase()), ...rows.map(Object.values)]);
}

export function printRecord(record: object, { json }: Format): void {
  if (json) printJson(record);
  else printColumns(Object.entries(record));
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
