import type { z } from "zod";

export interface FieldError {
  field: string;
  message: string;
}

const STATUS = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  gone: 410,
  too_large: 413,
  unavailable: 503,
} as const;

/** A request turned down for a reason the caller can act on. The API and the CLI both show it as is. */
export class Refusal extends Error {
  readonly statusCode: number;

  constructor(
    readonly kind: keyof typeof STATUS,
    message: string,
    readonly errors: FieldError[] = [],
  ) {
    super(message);
    this.statusCode = STATUS[kind];
  }
}

export const refuseFields = (errors: FieldError[], kind: keyof typeof STATUS = "invalid"): Refusal =>
  new Refusal(kind, errors.map(({ field, message }) => `${field}: ${message}`).join("\n"), errors);

export const refuseField = (field: string, message: string, kind?: keyof typeof STATUS): Refusal =>
  refuseFields([{ field, message }], kind);

export function found<T>(row: T | undefined, what: string): T {
  if (row === undefined) throw new Refusal("not_found", `No such ${what}.`);
  return row;
}

export const fieldErrorsOf = (error: z.ZodError): FieldError[] =>
  error.issues.flatMap((issue): FieldError[] => {
    const fieldAt = (...more: string[]): string => [...issue.path, ...more].join(".") || "input";
    if (issue.code === "unrecognized_keys") {
      return issue.keys.map((key) => ({ field: fieldAt(key), message: "is not a known field" }));
    }
    const cause = issue.code === "invalid_key" ? issue.issues[0] : issue;
    return [{ field: fieldAt(), message: (cause ?? issue).message }];
  });

/** Reads outside input, reporting every error together. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input, {
    error: (issue) => (issue.input === undefined ? "is required" : undefined),
  });
  if (!result.success) throw refuseFields(fieldErrorsOf(result.error));
  return result.data;
}
