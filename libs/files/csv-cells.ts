import type { Options } from "csv-stringify";

/**
 * Whether a spreadsheet would read text as something else: a formula, or a number that it rounds
 * or strips of its zeros.
 */
const wouldChange = (text: string): boolean =>
  /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r\n']|^(\d{16,}|0\d+|\d+(\.\d*)?e[+-]?\d+)$/i.test(text);

const isAmount = (text: string): boolean => /^-?\d+\.\d{7}$/.test(text);

/** A leading apostrophe keeps such a cell as text. Removing one from the start of any cell gives back the exact value. */
export const asSpreadsheetText = (text: string): string =>
  wouldChange(text) && !isAmount(text) ? `'${text}` : text;

export const SPREADSHEET_CSV: Options = {
  header: true,
  record_delimiter: "windows",
  // A spreadsheet set to another separator would split a bare cell, and could start a formula with the rest.
  quoted_match: /[;\t\r\n]/,
  cast: {
    string: asSpreadsheetText,
    boolean: String,
    object: (value) => JSON.stringify(value),
  },
};

/** Undoes that, so that an export reads back as it was. */
export const fromSpreadsheetText = (text: string): string =>
  text.startsWith("'") && wouldChange(text.slice(1)) ? text.slice(1) : text;
