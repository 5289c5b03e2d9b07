import type { Options } from "csv-stringify";
import { escapeControls } from "../log/escape.ts";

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
const guarded = (text: string, needsGuard: boolean): string =>
  (needsGuard ? "'" : "") + text.replace(INNER_FORMULA, "$1'");

export const SPREADSHEET_CSV: Options = {
  header: true,
  record_delimiter: "windows",
  quoted_match: /[;\t\r\n]/,
  cast: {
    string: (text) => guarded(text, wouldChange(text) && !isAmount(text)),
    boolean: String,
    object: (value) => escapeControls(JSON.stringify(value)).replaceAll(";", "\\u003b"),
  },
};

/** What databases and data tools write for no value, in their own case: `Nan` and `Null` are names. */
const NO_VALUE = /^(NULL|null|[(<[](NULL|null)[)>\]]|\\N|N\/A|n\/a|None|nan|NaN|NaT|<NA>|<?nil>?|undefined)$/;
/** A formula that failed, so there may be a value that it did not find. */
const FORMULA_ERROR =
  /^(#(N\/A|NV|N\/[BD]|(NULL|REF|VALUE|NUM|DIV\/0|SPILL|CALC|ERROR|WERT|BEZUG)!|NAME\?)|#{3,}|Err:\d{3})$/i;
const MAYBE_NO_VALUE =
  /^([(<[]?(null|none|nil|nan|n[./]?a\.?|undefined|blank|empty)[)>\]]?|[-\u2013\u2014?.]+|''|"")$/i;
/** A column of floats writes `123.0` for 123, and for 00123 too. */
const MAYBE_FLOAT = /^\d+\.0$/;
const FORMULA = /^=("|[A-Z.]+\()/i;
/** `="007"` is for a spreadsheet, `'007'` from SQL and `b'007'` from Python. */
const WRAPPED = /^=?"((?:[^"]|"")+)"$|^=""$|^b?'([^']+)'$/;

export interface Cell {
  /** Empty for no value. */
  text: string;
  /** Why the text may not be what was meant. */
  doubt?: string;
}

function readUnguarded(text: string): Cell {
  if (NO_VALUE.test(text)) return { text: "" };
  if (FORMULA_ERROR.test(text)) return { text: "", doubt: "is a spreadsheet's error" };
  const wrapped = WRAPPED.exec(text);
  if (wrapped) return { text: wrapped[1]?.replaceAll('""', '"') ?? wrapped[2] ?? "" };
  if (MAYBE_NO_VALUE.test(text)) return { text, doubt: "may stand for no value" };
  if (MAYBE_FLOAT.test(text)) return { text, doubt: "may have been written as a decimal number" };
  return FORMULA.test(text) ? { text, doubt: "is a formula" } : { text };
}

function wouldBeMisread(text: string): boolean {
  const read = readUnguarded(text);
  return wouldChange(text) || read.text !== text || read.doubt !== undefined;
}

/** For a file that `readCell` must read back as it was. */
export const IMPORTABLE_CSV: Options = {
  ...SPREADSHEET_CSV,
  // A lone apostrophe stays alone, since two are SQL's empty string.
  cast: { string: (text) => guarded(text, text !== "'" && wouldBeMisread(text)) },
};

/** A cell without what its exporter put around the value, or in place of none. */
export function readCell(cell: string): Cell {
  const text = cell.replace(INNER_GUARD, "$1");
  const rest = text.slice(1);
  const isGuarded = text.startsWith("'") && rest !== "'" && (/^\d+$/.test(rest) || wouldBeMisread(rest));
  return isGuarded ? { text: rest } : readUnguarded(text);
}
