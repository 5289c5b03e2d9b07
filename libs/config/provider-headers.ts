import { z } from "zod";
import { extraHeaders } from "../input/headers.ts";

export const providerHeaders = z
  .string()
  .transform((text, context): unknown => {
    try {
      return JSON.parse(text);
    } catch {
      // The parser's own message would quote the text, which holds keys.
      context.issues.push({ code: "custom", message: "must be JSON", input: undefined });
      return z.NEVER;
    }
  })
  .pipe(z.record(z.string(), extraHeaders));
