import { z } from "zod";
import { QUARANTINE_REASONS, STATUSES } from "../../domain/deposits/deposit.ts";
import { type DepositView, presentDeposit } from "../../domain/deposits/view.ts";
import * as field from "../../platform/input/fields.ts";
import {
  bigintKey,
  decodeCursor,
  intKey,
  type Listing,
  type PageQuery,
  pageQuery,
  toListing,
} from "../../platform/input/paging.ts";
import { found } from "../../platform/input/refusal.ts";
import type { Database } from "../../store/db/database.ts";
import {
  type DepositFilter,
  type DepositPage,
  selectDeposits,
  sortKeyOf,
} from "../../store/deposits/deposit-lists.ts";
import { findDeposit, type StoredDeposit } from "../../store/deposits/deposits.ts";
import { findStream } from "../../store/streams/streams.ts";

export const depositId = z.string().regex(/^[0-9a-f]{32}$/);

export const depositQuery = pageQuery.extend(
  z
    .object({
      wallet: field.account,
      customer_ref: field.customerRef,
      tx_hash: field.txHash.describe("Inner or outer, for a fee bump"),
      status: z.enum(STATUSES),
      attributed: field.flag,
      quarantine_reason: z.enum(QUARANTINE_REASONS),
      from: field.address,
    })
    .partial().shape,
);

const sortKey = z.tuple([intKey, bigintKey, intKey, intKey, depositId]);

export async function listDeposits(
  db: Database,
  query: z.output<typeof depositQuery>,
): Promise<Listing<DepositView>> {
  const stream = query.wallet === undefined ? undefined : await findStream(db, query.wallet);
  if (query.wallet !== undefined && !stream) return { data: [], next_cursor: null };
  const filter = {
    streamId: stream?.id,
    customerRef: query.customer_ref,
    txHash: query.tx_hash,
    status: query.status,
    attributed: query.attributed,
    quarantineReason: query.quarantine_reason,
    sender: query.from,
  };
  return listMatching(db, [filter], query, "newest");
}

function inChainOrder(a: StoredDeposit, b: StoredDeposit): number {
  return (
    a.epoch - b.epoch ||
    Number(a.operationId - b.operationId) ||
    a.streamId - b.streamId ||
    a.rank - b.rank ||
    (a.id < b.id ? -1 : 1)
  );
}

/** A page of the deposits that match any of some filters. Each is its own query, so that each can use its own index. */
export async function listMatching(
  db: Database,
  filters: DepositFilter[],
  { limit, cursor }: PageQuery,
  order: DepositPage["order"],
): Promise<Listing<DepositView>> {
  const page = { order, past: decodeCursor(cursor, sortKey), limit: limit + 1 };
  const matches = (await Promise.all(filters.map((filter) => selectDeposits(db, filter, page)))).flat();
  const rows = [...new Map(matches.map((row) => [row.id, row])).values()].sort(inChainOrder);
  return toListing(order === "newest" ? rows.reverse() : rows, limit, sortKeyOf, presentDeposit);
}

/** Text that cannot be an id is simply not found. */
export const asDepositId = (text: string): string => found(depositId.safeParse(text).data, "deposit");

export const getDeposit = async (db: Database, id: string): Promise<DepositView> =>
  presentDeposit(found(await findDeposit(db, asDepositId(id)), "deposit"));
