import { Refusal } from "../input/refusal.ts";

const KNOWN = new Map<string, keyof Omit<Columns, "metadata" | "names">>([
  ["customerref", "customerRef"],
  ["muxedid", "ids"],
  ["memoid", "ids"],
  ["muxedaddress", "addresses"],
  ["memotext", "memoText"],
]);

/** Where each thing is in a row. */
export interface Columns {
  names: string[];
  customerRef: number[];
  ids: number[];
  addresses: number[];
  memoText: number[];
  metadata: number[];
}

/** Case, spaces and punctuation do not count: "Customer Ref" is `customer_ref`. */
const spelling = (name: string): string =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

export const isCustomerHeader = (cells: string[]): boolean =>
  cells.some((cell) => spelling(cell) === "customerref");

export function explainMissingHeader(opening: Buffer): string {
  if (opening.length === 0) return "The file is empty.";
  if (opening.includes(0)) return 'The file is not CSV in UTF-8. Save it as "CSV UTF-8".';
  return "No header with a customer_ref column was found in the first 200 lines. Columns may be separated by commas, semicolons, tabs or bars.";
}

export function columnsOf(names: string[], line: number): Columns {
  const refuse = (message: string): never => {
    throw new Refusal("invalid", `line ${line}: ${message}`);
  };
  const columns: Columns = { names, customerRef: [], ids: [], addresses: [], memoText: [], metadata: [] };
  const seen = new Set<string>();
  for (const [index, name] of names.entries()) {
    if (name === "") continue;
    if (name.includes("\ufffd")) refuse('the header is not UTF-8. Save the file as "CSV UTF-8"');
    const key = KNOWN.has(spelling(name)) ? spelling(name) : name;
    if (seen.has(key)) refuse(`the column ${JSON.stringify(name)} appears twice`);
    seen.add(key);
    columns[KNOWN.get(key) ?? "metadata"].push(index);
  }
  // By name, so that the order of the columns makes no difference to what is stored.
  columns.metadata.sort((a, b) => ((names[a] ?? "") < (names[b] ?? "") ? -1 : 1));
  // Kept as metadata, such a column would leave every customer with a new id, and their deposits in quarantine.
  const lookalike = columns.metadata
    .map((index) => names[index] ?? "")
    .find((name) => /^(memo|mux|destinationtag)/.test(spelling(name)));
  if (lookalike && columns.ids.length + columns.addresses.length + columns.memoText.length === 0) {
    refuse(
      `the column ${JSON.stringify(lookalike)} could be muxed_id or memo_text. Give it one of those names, or one unlike them`,
    );
  }
  return columns;
}
