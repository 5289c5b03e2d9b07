import { arrivalsInPayment } from "../../../domain/deposits/horizon-arrivals.ts";
import { isOperation, parseToid } from "../../../domain/stellar/toid.ts";
import { type Fields, isFields } from "../../../domain/stellar/unreadable.ts";
import { backoffMs, pause } from "../../../platform/loop/loop.ts";
import type { Urgency } from "../client/budget.ts";
import { type Listed, withPositions } from "../client/paging.ts";
import { type ProviderClient, ProviderError } from "../client/provider-client.ts";
import { type SourceRecord, sourceRecord } from "../client/source.ts";
import { mergeAmountInEffects, recordsOf, slim } from "./records.ts";

const PAGE_LIMIT = 200;
const EFFECTS_TRIES = 5;

interface Payments {
  records: Listed[];
  isFull: boolean;
  isAnchored: boolean;
  /** It ends in records without a position. They are read again, until a later one takes them along. */
  hasLeftovers: boolean;
  isUnknown: boolean;
}

/** One page. Asking for the last record again costs a row, and proves that this backend holds it. A page of a given size does without. */
export function listPayments(
  client: ProviderClient,
  path: string,
  after: bigint,
  urgency: Urgency,
  size?: number,
): Promise<Payments> {
  const cursor = String(isOperation(after) && !size ? after - 1n : after);
  return client.page("payments", urgency, async (scaled) => {
    const limit = Math.min(size ?? PAGE_LIMIT, scaled(PAGE_LIMIT));
    const body = await client.get(
      path,
      { cursor, limit: String(limit), order: "asc", join: "transactions" },
      urgency,
    );
    const listed = body === undefined ? [] : recordsOf(body);
    if (!listed) throw new ProviderError(client, "sent a page without records");
    const positioned = withPositions(
      client,
      listed,
      after,
      (record) => parseToid(record.paging_token) ?? parseToid(record.id),
    );
    const records = positioned.filter(({ position }) => position > after);
    for (const record of records) slim(record);
    const isFull = listed.length >= limit;
    if (isFull && records.length === 0) throw new ProviderError(client, "repeated an earlier page");
    return {
      records,
      isFull,
      isAnchored: records.length < positioned.length,
      hasLeftovers: positioned.length < listed.length,
      isUnknown: body === undefined,
    };
  });
}

/** A merge whose result did not give its amount has it looked up in its effects. */
async function completeMerge(
  client: ProviderClient,
  raw: Fields,
  position: bigint,
  urgency: Urgency,
): Promise<void> {
  for (let tries = 0; raw.amount === undefined && tries < EFFECTS_TRIES; tries++) {
    if (tries > 0) await pause(backoffMs(tries, 2000, client.clock), undefined, client.clock);
    raw.amount = mergeAmountInEffects(
      await client.get(`/operations/${position}/effects`, {}, urgency),
      raw.into,
    );
  }
}

/** Decodes each record for each wallet that it concerns. */
export async function decodePayments(
  client: ProviderClient,
  listed: Listed[],
  walletsIn: (raw: unknown) => Iterable<string>,
  urgency: Urgency,
): Promise<SourceRecord[]> {
  const records: SourceRecord[] = [];
  for (const each of listed) {
    const { raw, position } = each;
    for (const wallet of walletsIn(raw)) {
      if (isFields(raw) && raw.type === "account_merge" && raw.into === wallet && raw.transaction_successful)
        await completeMerge(client, raw, position, urgency);
      records.push(sourceRecord(wallet, each, () => arrivalsInPayment(raw, wallet)));
    }
  }
  return records;
}
