import { min } from "../../../domain/ranges/spans.ts";
import { type Fields, isFields } from "../../../domain/stellar/unreadable.ts";
import type { SourceRecord } from "../../../platform/queues/jobs.ts";
import { type Provider, ProviderError } from "./provider.ts";

/** Asks again for fewer records when a page is too large: anyone can send large ones, and they must not stop a stream. */
export async function withinSizeLimit<Result>(
  limit: number,
  request: (limit: number) => Promise<Result>,
): Promise<Result> {
  try {
    return await request(limit);
  } catch (error) {
    if (!(error instanceof ProviderError && error.isTooLarge && limit > 2)) throw error;
    return withinSizeLimit(Math.max(2, Math.ceil(limit / 5)), request);
  }
}

/** A record with no readable position travels with the next one that has, or with the page's end, to become a dead letter. */
export function placeRecords(
  provider: Provider,
  listed: unknown[],
  start: bigint,
  positionOf: (record: Fields) => bigint | undefined,
  end?: bigint,
): SourceRecord[] {
  const placed: SourceRecord[] = [];
  const takeAlong = (count: number, position: bigint): void => {
    const after = min(placed.at(-1)?.position ?? start, position - 1n);
    while (placed.length < count) placed.push({ position, raw: listed[placed.length], after });
  };
  for (const [at, raw] of listed.entries()) {
    const position = isFields(raw) ? positionOf(raw) : undefined;
    if (position === undefined) continue;
    if (position < (placed.at(-1)?.position ?? 0n))
      throw new ProviderError(provider, "sent records out of order");
    if (placed.length < at) takeAlong(at, position);
    placed.push({ position, raw });
  }
  if (end !== undefined) takeAlong(listed.length, end);
  return placed;
}
