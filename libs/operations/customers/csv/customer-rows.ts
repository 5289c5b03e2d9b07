import {
  MAX_MEMO_BYTES,
  MAX_METADATA_BYTES,
  MAX_REFERENCE_LENGTH,
  randomMuxedId,
} from "../../../domain/deposits/customer.ts";
import { readCell } from "../../../platform/input/csv-cells.ts";
import type { CustomerRow, LineError } from "../../../store/deposits/import.ts";
import type { ColumnMap, Columns } from "./customer-columns.ts";
import { RoundingWatch, readAddress, readId, roundedTextError } from "./id-cells.ts";
import { RoutingCheck } from "./routing-check.ts";
import type { TableRow } from "./table-reader.ts";

type ReportError = (message: string) => void;

const COMMENT = /^(#|\/\/)\s/;
const SUMMARY = /^((grand |sub)?totals?:?|sum|\(?\d+ rows?\)?)$/i;
/** What the parser makes of a quote that is left open until a later row's. */
const SWALLOWED_ROWS = /^"[^"]*[\r\n]/;

/** Why a row's cells cannot be told apart, in which case nothing in them is worth judging. */
function shapeError(cells: string[], { names }: Columns): string | undefined {
  if (cells.some((cell) => cell.includes("\ufffd") || cell.includes("\0")))
    return 'is not UTF-8. Save the file as "CSV UTF-8"';
  if (COMMENT.test(cells[0] ?? "")) return "looks like a comment, not a customer. Remove the row";
  if (cells.some((cell) => SWALLOWED_ROWS.test(cell))) return "has a quote that runs on into the next rows";
  if (cells.some((cell, index) => cell && !names[index]))
    return "has a value in a column without a name. A cell that holds the separator needs quotes";
  if (cells.length === 1 && names.filter(Boolean).length > 1)
    return "has no separator. Remove the row if it is a note, or write it as the header is written";
  return undefined;
}

const quoted = (cell: string): string => JSON.stringify(cell.slice(0, 70));

function readText(name: string, cell: string, reportError: ReportError, isRequired = false): string {
  const rounded = roundedTextError(cell);
  if (rounded) reportError(`${name} ${rounded}`);
  if (/[\r\n]/.test(cell)) reportError(`${name} has a line break. Look for a stray quote`);
  const { text, doubt } = readCell(cell);
  if (doubt) reportError(`${name} ${quoted(cell)} ${doubt}. Correct it, or put ' before it if it is meant`);
  else if (isRequired && text === "")
    reportError(`${name} is empty${cell && `: ${quoted(cell)} means no value`}`);
  return text;
}

function readReference(cell: string, reportError: ReportError): string {
  const reference = readText("customer_ref", cell, reportError, true);
  if (reference.length > MAX_REFERENCE_LENGTH)
    reportError(`customer_ref is over ${MAX_REFERENCE_LENGTH} characters`);
  return reference;
}

function readMemoText(cell: string, reportError: ReportError): string | null {
  const memoText = readText("memo_text", cell, reportError);
  if (Buffer.byteLength(memoText) > MAX_MEMO_BYTES)
    reportError(`memo_text is over ${MAX_MEMO_BYTES} bytes, which no memo can be`);
  return memoText || null;
}

function readMetadata(
  cells: string[],
  { metadata, names }: Columns,
  reportError: ReportError,
): string | null {
  const entries = metadata
    .map((index) => [names[index], readCell(cells[index] ?? "").text])
    .filter(([, text]) => text);
  if (entries.length === 0) return null;
  const json = JSON.stringify(Object.fromEntries(entries));
  if (Buffer.byteLength(json) > MAX_METADATA_BYTES)
    reportError(`its other columns come to over ${MAX_METADATA_BYTES} bytes of metadata`);
  return json;
}

/** Turns a file's rows into customers, and reports what is wrong with each. */
export class CustomerRows {
  readonly #rounding = new RoundingWatch();
  readonly #columns: Columns;
  readonly #checks: [index: number, RoutingCheck][];

  constructor(
    private readonly header: TableRow,
    private readonly map: ColumnMap,
    private readonly wallet: string,
    private readonly onError: (error: LineError) => void,
  ) {
    this.#columns = map.columnsOf(header.cells, header.line);
    this.#checks = this.#columns.unmapped.map((index) => [
      index,
      new RoutingCheck(header.cells[index] ?? "", wallet),
    ]);
  }

  /** Returns nothing for an invalid row, or for the header again, as in files that were joined. */
  read(row: TableRow): CustomerRow | undefined {
    let isSound = true;
    const customer = this.#customerIn(row, (message) => {
      isSound = false;
      this.onError({ line: row.line, message });
    });
    return isSound ? customer : undefined;
  }

  /** Reports what only the whole file can show. */
  finish(): void {
    const error = this.#rounding.error();
    if (error) this.onError(error);
  }

  /** An error for each column that may hold routing data, and would be kept as metadata. */
  columnErrors(): LineError[] {
    return this.#checks.flatMap(([, check]) => {
      const message = check.error();
      return message ? { line: this.header.line, message } : [];
    });
  }

  #customerIn(row: TableRow, reportError: ReportError): CustomerRow | undefined {
    const columns = this.#columns;
    const { line, cells } = row;
    const cellOf = ([index]: number[]): string => (index === undefined ? "" : (cells[index] ?? ""));
    const reference = cellOf(columns.customer_ref);

    if (this.map.isHeader([reference])) {
      if (cells.some((name, index) => name !== (columns.names[index] ?? "")))
        reportError("is a second header, unlike the first. Import each part as a file of its own");
      return undefined;
    }
    const misshapen = SUMMARY.test(reference)
      ? `${JSON.stringify(reference)} looks like a total, not a customer. Remove the row`
      : shapeError(cells, columns);
    if (misshapen) {
      reportError(misshapen);
      return undefined;
    }

    for (const [index, check] of this.#checks) check.see(readCell(cells[index] ?? "").text, line);
    const id = this.#idIn(row, reportError);
    return {
      line,
      customerRef: readReference(reference, reportError),
      muxedId: id ?? randomMuxedId(),
      hasId: id !== undefined,
      memoText: readMemoText(cellOf(columns.memo_text), reportError),
      metadata: readMetadata(cells, columns, reportError),
    };
  }

  /** A row may give its id in several columns, which must agree. */
  #idIn({ line, cells }: TableRow, reportError: ReportError): bigint | undefined {
    const { muxed_id: ids, muxed_address: addresses, names } = this.#columns;
    const given = new Set<bigint>();
    for (const index of [...ids, ...addresses]) {
      const cell = cells[index] ?? "";
      const { text, doubt } = readCell(cell);
      if (text === "") {
        if (doubt)
          reportError(
            `${names[index]} ${quoted(cell)} ${doubt}. Give the id, or empty the cell for a new one`,
          );
        continue;
      }
      const isAddress = addresses.includes(index);
      const read = isAddress ? readAddress(text, this.wallet) : readId(text);
      if ("error" in read) {
        reportError(`${names[index]} ${quoted(cell)} ${read.error}`);
        continue;
      }
      given.add(read.id);
      if (!isAddress) this.#rounding.see(text !== cell, read.id, line);
    }
    if (given.size > 1) reportError(`has two different ids: ${[...given].join(" and ")}`);
    return [...given][0];
  }
}
