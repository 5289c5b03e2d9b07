import { min } from "../../../domain/ranges/spans.ts";
import { type Fields, isFields } from "../../../domain/stellar/unreadable.ts";
import { type ProviderClient, ProviderError } from "./provider-client.ts";

export interface Listed {
  position: bigint;
  /** Set where the position is a later record's, because this one has none: it lies somewhere after this. */
  after?: bigint;
  raw: unknown;
}

/** A record with no readable position travels with the next one that has, or with the page's end, to become a dead letter. */
export function withPositions(
  client: ProviderClient,
  listed: unknown[],
  start: bigint,
  positionOf: (record: Fields) => bigint | undefined,
  end?: bigint,
): Listed[] {
  const records: Listed[] = [];
  const takeAlong = (count: number, position: bigint): void => {
    const after = min(records.at(-1)?.position ?? start, position - 1n);
    while (records.length < count) records.push({ position, raw: listed[records.length], after });
  };
  for (const [at, raw] of listed.entries()) {
    const position = isFields(raw) ? positionOf(raw) : undefined;
    if (position === undefined) continue;
    if (position < (records.at(-1)?.position ?? 0n))
      throw new ProviderError(client, "sent records out of order");
    if (records.length < at) takeAlong(at, position);
    records.push({ position, raw });
  }
  if (end !== undefined) takeAlong(listed.length, end);
  return records;
}
