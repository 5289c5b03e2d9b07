// Ids or memos that are kept as metadata leave their customers with new ids and their deposits in quarantine,
// and an id cannot be changed afterwards. So a column that could hold them fails the import until it is mapped.
// It is never mapped on a guess: `1001` may be an id or a text memo, and an M address may be a referrer's.
import { muxedAddress } from "../../../domain/stellar/address.ts";
import type { Use } from "./customer-columns.ts";
import { looksLikeId } from "./id-cells.ts";

/** Enough to tell identifiers from categories, in bounded memory. */
const MAX_DISTINCT_VALUES = 1000;
/** The characters of an M address that its id has no part in. */
const ACCOUNT_PREFIX_LENGTH = 52;

const ROUTING_NAME =
  /\b(stellar|xlm|text|id|deposit|payment|customer|user|tx)?(memo(?!r[iya])|mux)|\b(dest|destination|deposit|payment|routing|stellar|xlm) ?(tag|id|ref|reference|code)\b|\b(m|deposit|receiving) ?addr|^tag$/;
/** Names that explain why a column has numbers or codes, each unlike the others. */
const ORDINARY_NAME =
  /\b(\w*phone|tel|telefon\w*|mobile|cell|fax|msisdn|whatsapp|contact|zip\w*|post(al)?(code)?|plz|street|house|country|e?mail|\w*name|login|age|dob|birth\w*|year|month|day|date|time|timestamp|created|updated|modified|joined|since|at|tier|level|rank|plan|score|points|count|balance|amount|total|limit|fee|price|version)\b(?!.*\b(id|tag|ref|reference)$)/;

const DATE = /^((19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(T\d{6}Z?)?|\d{1,4}-\p{L}{3,9}-\d{1,4})$/u;
/** Such as `ACCT-51` or `x7k2p9`: letters and digits that fit a memo. */
const CODE = /^(?=.*\d)(?=.*[a-z])[\w-]{3,28}$/i;
const SMALL_NUMBER = /^\d\d?(\.0+)?$/;

const wordsOf = (name: string): string =>
  name
    .normalize("NFKC")
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .replace(/[^\p{L}]+/gu, " ")
    .trim();

/** Watches one column that would be metadata, through the whole file. */
export class RoutingCheck {
  readonly #counts = new Map<string, number>();
  readonly #addressPrefix: string;
  #addressLine: number | undefined;

  constructor(
    private readonly name: string,
    private readonly wallet: string,
  ) {
    this.#addressPrefix = muxedAddress(wallet, 0n).slice(0, ACCOUNT_PREFIX_LENGTH);
  }

  see(text: string, line: number): void {
    // The account with more beside it, as in `G...:1001`, is an address with its memo.
    if (text.length > this.wallet.length) {
      const upper = text.toUpperCase();
      if (upper.includes(this.#addressPrefix) || upper.includes(this.wallet)) this.#addressLine ??= line;
    }
    if (text !== "" && this.#counts.size < MAX_DISTINCT_VALUES)
      this.#counts.set(text, (this.#counts.get(text) ?? 0) + 1);
  }

  /** Why the column needs an option, and which. */
  error(): string | undefined {
    const suspicion = this.#suspicion();
    if (!suspicion) return undefined;
    const [why, uses] = suspicion;
    const options = uses.map((use) => `--column ${JSON.stringify(`${this.name}=${use}`)}`).join(" or ");
    return `the column ${JSON.stringify(this.name)} ${why}. To route deposits by it, give ${options}. Otherwise give it =metadata or =ignore. In the API, the parameter is column`;
  }

  #suspicion(): [why: string, uses: Use[]] | undefined {
    if (this.#addressLine)
      return [`has an address of this wallet on line ${this.#addressLine}`, ["muxed_address"]];
    if (this.#counts.size === 0) return undefined;
    const words = wordsOf(this.name);
    const values = [...this.#counts.keys()];
    const uses: Use[] = values.some(looksLikeId) ? ["muxed_id", "memo_text"] : ["memo_text"];
    if (ROUTING_NAME.test(words))
      return ["is named like ids, memos or M addresses", words.includes("addr") ? ["muxed_address"] : uses];
    if (ORDINARY_NAME.test(words) || !this.#hasIdentifiers()) return undefined;
    return ["has values that look like ids or memos", uses];
  }

  /** Values count once each, so that a placeholder on most rows cannot hide the ids on the rest. */
  #hasIdentifiers(): boolean {
    const counts = [...this.#counts].filter(([text]) => text !== "0");
    const candidates = counts.filter(([text]) => (looksLikeId(text) || CODE.test(text)) && !DATE.test(text));
    const unique = candidates.filter(([, count]) => count === 1);
    const isCategory =
      unique.length < candidates.length && candidates.every(([text]) => SMALL_NUMBER.test(text));
    return !isCategory && unique.length > 0 && unique.length * 2 >= counts.length;
  }
}
