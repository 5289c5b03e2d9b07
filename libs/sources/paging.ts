import { type Fields, isFields } from "../streams/unreadable.ts";
import { type Provider, ProviderError } from "./provider.ts";
import type { SourceRecord } from "./source.ts";

/** Asks again for fewer records when a page is too large: anyone can send large ones, and they must not stop a stream. */
export async function withinSizeLimit<Result>(
  limit: number,
  request: (limit: number) => Promise<Result>,
): Promise<Result> {
  try {
    return await request(limit);
  } catch (error) {
    if (!(error instanceof ProviderError && error.reason === "too_large" && limit > 2)) throw error;
    return withinSizeLimit(Math.max(2, Math.ceil(limit / 5)), request);
  }
}

/** A record with no readable position travels with the next one that has, to become a dead letter. */
export function placeRecords(
  provider: Provider,
  listed: unknown[],
  positionOf: (record: Fields) => bigint | undefined,
): SourceRecord[] {
  const placed: SourceRecord[] = [];
  for (const [at, record] of listed.entries()) {
    const position = isFields(record) ? positionOf(record) : undefined;
    if (position === undefined) continue;
    if (position < (placed.at(-1)?.position ?? 0n))
      throw new ProviderError(provider, "sent records out of order");
    while (placed.length <= at) placed.push({ position, raw: listed[placed.length] });
  }
  return placed;
}
