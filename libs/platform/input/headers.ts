import { z } from "zod";

/** The HTTP client sets these itself, and another value would break the request. */
const RESERVED =
  /^(host|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|content-(length|type|encoding))$/i;

const name = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]{1,100}$/, "is not a header name")
  .refine((text) => !RESERVED.test(text), "is set by Landfall");

/** Extra request headers. No message quotes a value, since values are credentials. */
export const extraHeaders = z.record(
  name,
  z.string().regex(/^[\x20-\x7e]{1,4096}$/, "must be 1 to 4096 printable ASCII characters"),
);
