import { ledgerTime } from "./ledger-time.ts";
/** A record that no retry will make sense of. It becomes a dead letter, and the stream goes on. */
export class Unreadable extends Error {}

export function unreadable(field: string, value: unknown): never {
  if (value === undefined) throw new Unreadable(`${field} is missing`);
  throw new Unreadable(
    `${field} cannot be read: ${[...JSON.stringify(value).slice(0, 160)].slice(0, 80).join("")}`,
  );
}

export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function matching(fields: Fields, name: string, pattern: RegExp): string {
  const value = fields[name];
  return typeof value === "string" && pattern.test(value) ? value : unreadable(name, value);
}

let lastTime = { given: "", utc: "" };

/** Remembers its last answer, since the records of a ledger come together and share their time. */
export function timeAt(fields: Fields, name: string): string {
  const given = matching(fields, name, /^(19[7-9]|2\d\d)\d-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/);
  if (given !== lastTime.given) {
    if (Number.isNaN(Date.parse(given))) unreadable(name, given);
    lastTime = { given, utc: ledgerTime(new Date(given)) };
  }
  return lastTime.utc;
}
