import { z } from "zod";
import { Refusal } from "../../../platform/input/refusal.ts";

const USES = ["customer_ref", "muxed_id", "muxed_address", "memo_text", "metadata", "ignore"] as const;
export type Use = (typeof USES)[number];

const KNOWN = new Map<string, Use>([
  ["customerref", "customer_ref"],
  ["muxedid", "muxed_id"],
  ["memoid", "muxed_id"],
  ["muxedaddress", "muxed_address"],
  ["memotext", "memo_text"],
]);

/** Where each thing is in a row. */
export interface Columns extends Record<Use, number[]> {
  names: string[];
  /** Those of `metadata` that no option has said to be metadata. */
  unmapped: number[];
}

/** Case, spaces and punctuation do not count: "Customer Ref" is `customer_ref`. */
const spelling = (name: string): string =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "") || name;

const columnOption = z
  .string()
  .regex(new RegExp(`^.+=(${USES.join("|")})$`, "s"), `must be name=use, with one of ${USES.join(", ")}`);

export const columnOptions = z
  .preprocess((given) => (typeof given === "string" ? [given] : given), z.array(columnOption))
  .describe(`\`name=use\` reads a column as one of ${USES.join(", ")}. Repeatable`);

/** Tells what each column is for, by the caller's `name=use` options and then by its name. */
export class ColumnMap {
  readonly #mapped = new Map<string, { name: string; use: Use }>();

  constructor(options: string[]) {
    for (const option of options) {
      const at = option.lastIndexOf("=");
      const [name, use] = [option.slice(0, at), option.slice(at + 1) as Use];
      if ((this.#mapped.get(spelling(name))?.use ?? use) !== use)
        throw new Refusal("invalid", `The column ${JSON.stringify(name)} is given two uses.`);
      this.#mapped.set(spelling(name), { name, use });
    }
  }

  readonly isHeader = (cells: string[]): boolean =>
    cells.some((cell) => this.#useOf(cell) === "customer_ref");

  columnsOf(names: string[], line: number): Columns {
    const refuse = (message: string): never => {
      throw new Refusal("invalid", `line ${line}: ${message}`);
    };
    if (names.some((name) => name.includes("\ufffd")))
      refuse('the header is not UTF-8. Save the file as "CSV UTF-8"');
    const spellings = names.map(spelling);
    for (const [key, { name }] of this.#mapped)
      if (!spellings.includes(key)) refuse(`the header has no column ${JSON.stringify(name)} to map`);

    const columns: Columns = {
      names,
      customer_ref: [],
      muxed_id: [],
      muxed_address: [],
      memo_text: [],
      metadata: [],
      ignore: [],
      unmapped: [],
    };
    const seen = new Set<string>();
    for (const [index, name] of names.entries()) {
      if (name === "") continue;
      const use = this.#useOf(name);
      const key = use && use !== "metadata" ? spelling(name) : name;
      if (seen.has(key) && use !== "ignore") refuse(`the column ${JSON.stringify(name)} appears twice`);
      seen.add(key);
      columns[use ?? "metadata"].push(index);
      if (!use) columns.unmapped.push(index);
    }
    for (const use of ["customer_ref", "memo_text"] as const) {
      const claimed = columns[use].map((index) => JSON.stringify(names[index]));
      if (claimed.length > 1) refuse(`only one of the columns ${claimed.join(" and ")} can be ${use}`);
    }
    // By name, so that the order of the columns makes no difference to what is stored.
    columns.metadata.sort((a, b) => ((names[a] ?? "") < (names[b] ?? "") ? -1 : 1));
    return columns;
  }

  #useOf(name: string): Use | undefined {
    const key = spelling(name);
    return this.#mapped.get(key)?.use ?? KNOWN.get(key);
  }
}

export function explainMissingHeader(opening: string): string {
  if (opening.length === 0) return "The file is empty.";
  if (opening.includes("\0")) return 'The file is not CSV in UTF-8. Save it as "CSV UTF-8".';
  return 'No header with a customer_ref column was found in the first 200 lines. Columns may be separated by commas, semicolons, tabs or bars. If it has another name, give --column "<name>=customer_ref".';
}
