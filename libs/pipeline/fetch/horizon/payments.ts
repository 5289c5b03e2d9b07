import { isOperation, operationIndexOf, parseToid } from "../../../domain/stellar/toid.ts";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import { backoffMs, pause } from "../../../platform/loop/loop.ts";
import type { SourceRecord } from "../../../platform/queues/jobs.ts";
import type { Urgency } from "../client/budget.ts";
import { placeRecords, withinSizeLimit } from "../client/paging.ts";
import { type Provider, ProviderError } from "../client/provider.ts";
import { mergeAmountInEffects, mergeAmountInResult, recordsOf, slim } from "./records.ts";

const PAGE_LIMIT = 200;
const EFFECTS_TRIES = 5;

export interface Listed {
  records: SourceRecord[];
  isFull: boolean;
  isAnchored: boolean;
  /** It ends in records without a position. They are read again, until a later one takes them along. */
  hasLeftovers: boolean;
  isUnknown: boolean;
}

/** One page. Asking for the last record again costs a row, and proves that this backend holds it. */
export function listPayments(
  provider: Provider,
  path: string,
  after: bigint,
  urgency: Urgency,
): Promise<Listed> {
  const cursor = String(isOperation(after) ? after - 1n : after);
  return withinSizeLimit(PAGE_LIMIT, async (limit) => {
    const body = await provider.get(
      path,
      { cursor, limit: String(limit), order: "asc", join: "transactions" },
      urgency,
    );
    const listed = body === undefined ? [] : recordsOf(body);
    if (!listed) throw new ProviderError(provider, "sent a page without records");
    const placed = placeRecords(
      provider,
      listed,
      after,
      (record) => parseToid(record.paging_token) ?? parseToid(record.id),
    );
    const records = placed.filter(({ position }) => position > after);
    const isFull = listed.length >= limit;
    if (isFull && records.length === 0) throw new ProviderError(provider, "repeated an earlier page");
    return {
      records,
      isFull,
      isAnchored: records.length < placed.length,
      hasLeftovers: placed.length < listed.length,
      isUnknown: body === undefined,
    };
  });
}

/** Makes a record ready for the queue: with a merge's amount, and without what nothing reads. */
export async function complete(
  provider: Provider,
  { raw, position }: SourceRecord,
  wallet: string,
  urgency: Urgency,
): Promise<void> {
  if (isFields(raw) && raw.type === "account_merge" && raw.into === wallet && raw.transaction_successful) {
    let amount = mergeAmountInResult(raw, operationIndexOf(position));
    for (let tries = 0; amount === undefined && tries < EFFECTS_TRIES; tries++) {
      if (tries > 0) await pause(backoffMs(tries, 2000));
      amount = mergeAmountInEffects(
        await provider.get(`/operations/${position}/effects`, {}, urgency),
        wallet,
      );
    }
    raw.amount = amount;
  }
  slim(raw);
}
