import { urlToHttpOptions } from "node:url";

/** The name or address that a URL connects to, without the brackets of IPv6. */
export const hostOf = (url: string): string => urlToHttpOptions(new URL(url)).hostname ?? "";
