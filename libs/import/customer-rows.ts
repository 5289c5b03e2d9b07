import {
  MAX_MEMO_BYTES,
  MAX_METADATA_BYTES,
  MAX_REFERENCE_LENGTH,
  randomMuxedId,
} from "../deposits/customer.ts";
import { fromSpreadsheetText } from "../files/csv-cells.ts";
import { parseMuxedAddress, parseU64 } from "../stellar/address.ts";
import { type Columns, isCustomerHeader } from "./customer-columns.ts";
import type { TableRow } from "./table-reader.ts";

export interface CustomerRow {
  line: number;
  customerRef: string;
  muxedId: bigint;
  /** False where the file gives none, and the id is a new random one. */
  hasId: boolean;
  memoText: string | null;
  metadata: string | null;
}

export interface LineFault {
  line: number;
  message: string;
}

/** A spreadsheet keeps this many digits of a number, and turns the rest into zeros. */
const SPREADSHEET_DIGITS = 15;
const SCIENTIFIC = /^\d([.,]\d+)?E\+\d+$/i;
const MANGLED = "has been rounded by a spreadsheet. Export the file again with this column formatted as text";
const SUMMARY = /^(#|\/\/|(grand |sub)?totals?\b|sum$|\(?\d+ rows?\b)/i;

/** Reads rows, and collects what is wrong with them. */
export class CustomerRows {
  readonly #longIds = { count: 0, zeroed: 0, zeros: 0, firstLine: 0 };

  constructor(
    private readonly columns: Columns,
    private readonly wallet: string,
    private readonly onFault: (fault: LineFault) => void,
  ) {}

  read({ line, cells }: TableRow): CustomerRow | undefined {
    const { names, metadata: others } = this.columns;
    const faults: string[] = [];
    const cell = (index: number | undefined): string => fromSpreadsheetText(cells[index ?? -1] ?? "");
    const [customerRef, memoText] = [cell(this.columns.customerRef[0]), cell(this.columns.memoText[0])];
    if (isCustomerHeader([customerRef])) return undefined;

    if (cells.some((text) => text.includes("\ufffd") || text.includes("\0")))
      faults.push('is not UTF-8. Save the file as "CSV UTF-8"');
    if (cells.some((text, index) => text && !names[index]))
      faults.push("has a value in a column without a name. A cell that holds the separator needs quotes");
    if (customerRef === "") faults.push("customer_ref is empty");
    if (customerRef.length > MAX_REFERENCE_LENGTH)
      faults.push(`customer_ref is over ${MAX_REFERENCE_LENGTH} characters`);
    if (/[\r\n]/.test(customerRef + memoText))
      faults.push("has a line break in customer_ref or memo_text. Look for a stray quote");
    if (SCIENTIFIC.test(customerRef)) faults.push(`customer_ref ${customerRef} ${MANGLED}`);
    if (SCIENTIFIC.test(memoText)) faults.push(`memo_text ${memoText} ${MANGLED}`);
    if (Buffer.byteLength(memoText) > MAX_MEMO_BYTES)
      faults.push(`memo_text is over ${MAX_MEMO_BYTES} bytes, which no memo can be`);
    if (SUMMARY.test(customerRef) && !/^#\w+$|^totals?\S/i.test(customerRef))
      faults.push(
        `${JSON.stringify(customerRef)} looks like a comment or a total, not a customer. Remove the row`,
      );

    const ids = new Set([
      ...this.columns.ids.flatMap((index) =>
        this.#idIn(cells[index] ?? "", names[index] ?? "", line, faults),
      ),
      ...this.columns.addresses.flatMap((index) => this.#idOfAddress(cells[index] ?? "", faults)),
    ]);
    if (ids.size > 1) faults.push(`has two different ids: ${[...ids].join(" and ")}`);
    const entries = others.flatMap((index) => (cells[index] ? [[names[index], cells[index]]] : []));
    const metadata = entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : null;
    if (Buffer.byteLength(metadata ?? "") > MAX_METADATA_BYTES)
      faults.push(`its other columns come to over ${MAX_METADATA_BYTES} bytes of metadata`);

    for (const message of faults) this.onFault({ line, message });
    const [id] = ids;
    return faults.length > 0
      ? undefined
      : {
          line,
          customerRef,
          muxedId: id ?? randomMuxedId(),
          hasId: id !== undefined,
          memoText: memoText || null,
          metadata,
        };
  }

  /** One long id that ends in zeros may be chance. That all of them do is a spreadsheet's work. */
  finish(): void {
    const { count, zeroed, zeros, firstLine } = this.#longIds;
    if (zeroed < count || zeros < 3) return;
    const message = `every id of over ${SPREADSHEET_DIGITS} digits ends in zeros, starting here, so each ${MANGLED}. If the ids are right, put ' before one`;
    this.onFault({ line: firstLine, message });
  }

  #idIn(cell: string, name: string, line: number, faults: string[]): bigint[] {
    if (cell === "") return [];
    const [, guarded, plain] = /^(?:'|=")(\d+)"?$|^(\d+|\d{1,15}(?=\.0+$))(?:\.0+)?$/.exec(cell) ?? [];
    const digits = (guarded ?? plain)?.replace(/^0+(?=\d)/, "");
    const id =
      cell.includes(".") &&
      (cell.length - cell.indexOf(".") === 4 || Number(digits?.length) > SPREADSHEET_DIGITS)
        ? undefined
        : parseU64(digits);
    if (id !== undefined && digits) {
      this.#weigh(digits, guarded !== undefined, line);
      return [id];
    }
    const shown = JSON.stringify(cell.slice(0, 40));
    if (/^\d+([.,]\d+)?E[+-]?\d+$/i.test(cell)) faults.push(`${name} ${shown} ${MANGLED}`);
    else
      faults.push(
        `${name} ${shown} ${/^-?\d+$/.test(cell) ? "is out of range: ids are 0 to 18446744073709551615" : "must be digits alone"}`,
      );
    return [];
  }

  #weigh(digits: string, isGuarded: boolean, line: number): void {
    const significant = digits.replace(/0+$/, "").length;
    // A round number such as 10^18 was chosen, not cut.
    if (digits.length <= SPREADSHEET_DIGITS || (significant < 10 && !isGuarded)) return;
    const seen = this.#longIds;
    seen.count++;
    if (isGuarded || significant > SPREADSHEET_DIGITS) return;
    seen.zeroed++;
    seen.zeros += digits.length - SPREADSHEET_DIGITS;
    seen.firstLine ||= line;
  }

  #idOfAddress(cell: string, faults: string[]): bigint[] {
    const address = parseMuxedAddress(cell);
    if (address?.account === this.wallet) return [address.id];
    if (cell) faults.push(`muxed_address ${address ? "belongs to another wallet" : "is not an M address"}`);
    return [];
  }
}
