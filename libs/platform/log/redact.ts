import { unescape as percentDecode } from "node:querystring";

const SECRETS = /S[A-Z2-7]{50,}|lft_[0-9a-f]{20,}|whsec_[\w+/=]+/gi;
const URL_PASSWORD = /(?<=:\/\/[^\s/:@"]*:)[^\s/@"]+(?=@)/g;

// Other strkeys and base64 can hold an S followed by fifty such characters, but not at their start.
const startsAWord = (text: string, index: number): boolean =>
  /(^|[^A-Za-z0-9]|\\[bfnrt]|\\u\w{4}|%\w\w)$/.test(text.slice(Math.max(0, index - 6), index));

/** The last guard on all output: a secret key or password that reached a message stops here. */
export const redact = (text: string): string =>
  text
    .replace(SECRETS, (match, index: number) => (startsAWord(text, index) ? "[redacted]" : match))
    .replace(URL_PASSWORD, "[redacted]");

/** No key is shorter, and words such as "rpc" and "v2" are. */
const MIN_KEY = 8;

/** For what a server says, which may quote the URL that it was called at, as sent or decoded. */
export function withoutKeysOf({ username, password, pathname, search }: URL, text: string): string {
  return [username, password, ...pathname.split("/"), ...search.slice(1).split("&")]
    .flatMap((part) => [part, part.slice(part.indexOf("=") + 1)])
    .flatMap((part) => [part, percentDecode(part)])
    .filter((key) => key.length >= MIN_KEY)
    .reduce((rest, key) => rest.replaceAll(key, "[redacted]"), text);
}
