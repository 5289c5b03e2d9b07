import type { Options } from "csv-stringify";
import { inert } from "../runtime/inert.ts";

/**
 * Whether a spreadsheet would read text as something else: a formula, or a number that it rounds
 * or strips of its zeros.
 */
const wouldChange = (text: string): boolean =>
  /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r\n']|^(\d{16,}|0\d+|\d+(\.\d*)?e[+-]?\d+)$/i.test(text);

const isAmount = (text: string): boolean => /^-?\d+\.\d{7}$/.test(text);

// A spreadsheet that is set to semicolons or tabs splits a cell there, quoted or not, so a formula could start there too.
const INNER_FORMULA = /([;\t\r\n])(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20'])/g;
const INNER_GUARD = /([;\t\r\n])'(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20'])/g;

/** An apostrophe before such text keeps it as text. */
const asSpreadsheetText = (text: string): string =>
  (wouldChange(text) && !isAmount(text) ? "'" : "") + text.replace(INNER_FORMULA, "$1'");

export const SPREADSHEET_CSV: Options = {
  header: true,
  record_delimiter: "windows",
  quoted_match: /[;\t\r\n]/,
  cast: {
    string: asSpreadsheetText,
    boolean: String,
    object: (value) => inert(JSON.stringify(value)).replaceAll(";", "\\u003b"),
  },
};

/** Undoes that, so that an export reads back as it was. */
export function fromSpreadsheetText(cell: string): string {
  const text = cell.replace(INNER_GUARD, "$1");
  return text.startsWith("'") && wouldChange(text.slice(1)) ? text.slice(1) : text;
}
