import { Readable } from "node:stream";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { CsvError, type Options, parse } from "csv-parse";
import { parse as parseAtOnce } from "csv-parse/sync";
import { Refusal } from "../../../platform/input/refusal.ts";

const MAX_ROW_BYTES = 16 * 1024;
const OPENING_BYTES = 64 * 1024;
const DELIMITERS = [",", ";", "\t", "|"];

export interface TableRow {
  line: number;
  cells: string[];
}

const optionsFor = (delimiter: string): Options => ({
  delimiter,
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  ltrim: delimiter !== "\t",
  max_record_size: MAX_ROW_BYTES,
});

/** The delimiter that gives the header the most cells. A header of one cell fits them all. */
function delimiterIn(opening: string, isHeader: (cells: string[]) => boolean): string | undefined {
  const widths = DELIMITERS.map((delimiter) => {
    const rows: string[][] = parseAtOnce(opening, {
      ...optionsFor(delimiter),
      skip_records_with_error: true,
      max_record_size: 0,
      to: 200,
    });
    return rows.find(isHeader)?.length ?? 0;
  });
  return Math.max(...widths) > 0 ? DELIMITERS[widths.indexOf(Math.max(...widths))] : undefined;
}

/** The header and the rows under it, trimmed, without whatever stands above it and without blank rows. */
export async function* readTable(
  bytes: AsyncIterable<Buffer>,
  isHeader: (cells: string[]) => boolean,
  noHeader: (opening: string) => string,
): AsyncGenerator<TableRow> {
  const source = bytes[Symbol.asyncIterator]();
  let opening: Buffer = Buffer.alloc(0);
  for (let next = await source.next(); !next.done; next = await source.next()) {
    opening = Buffer.concat([opening, next.value]);
    if (opening.length >= OPENING_BYTES) break;
  }
  const decoder = new TextDecoder(getBOMEncoding(opening) ?? "utf-8");
  const openingText = decoder.decode(opening, { stream: true });
  const delimiter = delimiterIn(openingText.slice(0, OPENING_BYTES), isHeader);
  if (!delimiter) throw new Refusal("invalid", noHeader(openingText));

  const parser = parse(optionsFor(delimiter));
  const whole = Readable.from(
    (async function* () {
      yield openingText;
      for await (const chunk of { [Symbol.asyncIterator]: () => source })
        yield decoder.decode(chunk, { stream: true });
      yield decoder.decode();
    })(),
  );
  let [line, hasHeader] = [1, false];
  try {
    for await (const record of whole
      .on("error", (error) => parser.destroy(error))
      .pipe(parser) as AsyncIterable<string[]>) {
      const cells = record.map((cell) => cell.trim());
      hasHeader ||= isHeader(cells);
      if (hasHeader && cells.some(Boolean)) yield { line, cells };
      line += record.reduce((lines, cell) => lines + (cell.match(/\r\n?|\n/g)?.length ?? 0), 1);
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause =
      error.code === "CSV_MAX_RECORD_SIZE"
        ? `a row is over ${MAX_ROW_BYTES} bytes, or a quote is never closed`
        : "a quote is never closed";
    throw new Refusal("invalid", `By line ${error.lines}, ${cause}.`);
  }
}
