/** A record that no retry will make sense of. It becomes a dead letter, and the stream goes on. */
export class Unreadable extends Error {}

export function unreadable(field: string, value: unknown): never {
  if (value === undefined) throw new Unreadable(`${field} is missing`);
  throw new Unreadable(`${field} cannot be read: ${JSON.stringify(value).slice(0, 80)}`);
}

export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function matching(fields: Fields, name: string, pattern: RegExp): string {
  const value = fields[name];
  return typeof value === "string" && pattern.test(value) ? value : unreadable(name, value);
}

export const TX_HASH = /^[0-9a-f]{64}$/;

export function timeAt(fields: Fields, name: string): Date {
  const time = new Date(matching(fields, name, /^(19[7-9]|2\d\d)\d-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/));
  return Number.isNaN(time.getTime()) ? unreadable(name, fields[name]) : time;
}
