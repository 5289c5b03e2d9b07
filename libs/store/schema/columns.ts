import { type Column, type SQL, sql } from "drizzle-orm";
import { customType, timestamp } from "drizzle-orm/pg-core";
import type { Span } from "../../domain/ranges/spans.ts";
import { ledgerTime } from "../../domain/stellar/ledger-time.ts";

export const bytes = customType<{ data: Buffer }>({ dataType: () => "bytea" });

/** Identifiers compare by their bytes, which is faster and the same under every locale. */
export const identifier = customType<{ data: string }>({ dataType: () => 'text COLLATE "C"' });

export const formatSpans = (spans: readonly Span[]): string =>
  `{${spans.map(({ after, through }) => `(${after},${through}]`).join(",")}}`;

/** Postgres prints every integer range as [first,last+1). */
export const parseSpans = (text: string): Span[] =>
  (text.match(/\d+,\d+/g) ?? []).map((range) => {
    const [first = "", end = ""] = range.split(",");
    return { after: BigInt(first) - 1n, through: BigInt(end) - 1n };
  });

export const spanSet = customType<{ data: Span[]; driverData: string }>({
  dataType: () => "int8multirange",
  toDriver: formatSpans,
  fromDriver: parseSpans,
});

export const moment = (): ReturnType<typeof timestamp<"date">> => timestamp({ withTimezone: true });

export const closeTime = customType<{ data: string }>({
  dataType: () => "timestamp with time zone",
  fromDriver: (text) => ledgerTime(new Date(String(text))),
});

/** Ids are hashes. They are stored as uuid for its 16 bytes, and shown without its dashes. */
export const plainId = (column: Column): SQL<string> =>
  sql`${column}`.mapWith((uuid: string) => uuid.replaceAll("-", ""));
