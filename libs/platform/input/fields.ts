import { z } from "zod";
import { MAX_REFERENCE_LENGTH } from "../../domain/deposits/customer.ts";
import { accountError, assetError, contractError, parseU64 } from "../../domain/stellar/address.ts";
import { parseAmount } from "../../domain/stellar/amount.ts";
import { TX_HASH } from "../../domain/stellar/patterns.ts";
import { MAX_LEDGER } from "../../domain/stellar/toid.ts";

/** A string that passes a check which names the error when it does not. */
export const checked = (errorOf: (text: string) => string | undefined): z.ZodString =>
  z.string().check((context) => {
    const message = errorOf(context.value);
    if (message) context.issues.push({ code: "custom", message, input: context.value });
  });

/** Text that Postgres stores unchanged: it holds neither a NUL nor half a surrogate pair. */
export const plainText = (maxLength: number): z.ZodString =>
  checked((text) => (/[\0\p{Cs}]/u.test(text) ? "must be valid Unicode without NUL" : undefined))
    .min(1, "must not be empty")
    .max(maxLength, `must be at most ${maxLength} characters`);

export const account = checked(accountError).describe("A Stellar account, G...");

export const contract = checked(contractError).describe("A contract id, C...");

export const address = checked((text) =>
  text.startsWith("C") ? contractError(text) : accountError(text),
).describe("An account or a contract");

export const txHash = z.string().toLowerCase().regex(TX_HASH, "must be 64 hex digits");

export const asset = checked(assetError).describe('"native" or "CODE:ISSUER"');

export const amount = checked((text) =>
  parseAmount(text) === undefined ? 'must be a decimal with at most 7 places, such as "0.01"' : undefined,
);

export const customerRef = plainText(MAX_REFERENCE_LENGTH).describe("Your own identifier for the customer");

export const note = plainText(2000);

export const ledger = z.int().min(1).max(MAX_LEDGER);

const U64_ERROR = "must be a whole number from 0 to 18446744073709551615, sent as a string if above 2^53";

export const u64 = z
  .union([z.string(), z.int(U64_ERROR)], U64_ERROR)
  .refine((value) => parseU64(String(value)) !== undefined, U64_ERROR)
  .transform(BigInt);

export const flag = z.stringbool({ truthy: ["true"], falsy: ["false"], error: "must be true or false" });

export const moment = z
  .union(
    [z.iso.datetime({ offset: true }), z.iso.date()],
    "must be a date or time such as 2027-01-31T09:00:00Z",
  )
  .transform((text) => new Date(text));
