import { parseMuxedAddress, parseU64 } from "../../../domain/stellar/address.ts";

/** A spreadsheet keeps this many digits of a number, and turns the rest into zeros. */
const SPREADSHEET_DIGITS = 15;
/** An id with fewer digits before its zeros, such as 10^18, was chosen and not cut. */
const ROUND_NUMBER_DIGITS = 10;
/** Three zeros come by chance once in a thousand files. */
const MIN_ROUNDED_ZEROS = 3;

const ROUNDED = "rounded by a spreadsheet. Export the file again with this column formatted as text";
const SCIENTIFIC = /^\d+([.,]\d+)?E[+-]?\d+$/i;
/** A column of floats writes `123.0`. Three zeros are left out, since `123.000` may mean thousands. */
const WHOLE_FLOAT = new RegExp(`^(\\d{1,${SPREADSHEET_DIGITS}})\\.(?!000$)0+$`);

export type IdCell = { id: bigint } | { error: string };

const digitsIn = (text: string): string | undefined =>
  /^\d+$/.test(text) ? text : WHOLE_FLOAT.exec(text)?.[1];

/** Whether text is an id, or was one before a spreadsheet rounded it. */
export const looksLikeId = (text: string): boolean => digitsIn(text) !== undefined || SCIENTIFIC.test(text);

export function readId(cell: string): IdCell {
  const digits = digitsIn(cell);
  const id = parseU64(digits?.replace(/^0+(?=\d)/, ""));
  if (id !== undefined) return { id };
  if (digits || /^-\d+$/.test(cell)) return { error: "is out of range: ids are 0 to 18446744073709551615" };
  return { error: SCIENTIFIC.test(cell) ? `has been ${ROUNDED}` : "must be digits alone" };
}

export function readAddress(cell: string, wallet: string): IdCell {
  const address = parseMuxedAddress(cell);
  if (!address) return { error: "is not an M address" };
  return address.account === wallet ? { id: address.id } : { error: "belongs to another wallet" };
}

/** Stricter than for an id, because `12e5` is a fair reference or memo. */
export const roundedTextError = (cell: string): string | undefined =>
  /^\d([.,]\d+)?E\+\d+$/i.test(cell) ? `${cell} has been ${ROUNDED}` : undefined;

/** One long id that ends in zeros may be chance. That all of a file's do is a spreadsheet's work. */
export class RoundingWatch {
  #hasExactId = false;
  #zeros = 0;
  #firstLine: number | undefined;

  see(isKeptAsText: boolean, id: bigint, line: number): void {
    const digits = String(id);
    if (this.#hasExactId || digits.length <= SPREADSHEET_DIGITS) return;
    const significant = digits.replace(/0+$/, "").length;
    if (significant > SPREADSHEET_DIGITS || isKeptAsText) {
      this.#hasExactId = true;
    } else if (significant >= ROUND_NUMBER_DIGITS) {
      this.#zeros += digits.length - SPREADSHEET_DIGITS;
      this.#firstLine ??= line;
    }
  }

  error(): { line: number; message: string } | undefined {
    if (this.#hasExactId || this.#firstLine === undefined || this.#zeros < MIN_ROUNDED_ZEROS)
      return undefined;
    return {
      line: this.#firstLine,
      message: `every id of over ${SPREADSHEET_DIGITS} digits ends in zeros, starting here, so they have been ${ROUNDED}. If the ids are right, put ' before one`,
    };
  }
}
