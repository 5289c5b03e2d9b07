import { and, between, desc, eq, isNotNull, isNull, or, type SQL, sql } from "drizzle-orm";
import type { Deposit, QuarantineReason } from "../deposits/deposit.ts";
import { TX_PREFIX_DIGITS } from "../deposits/identity.ts";
import { when } from "./conditions.ts";
import type { Queryable } from "./database.ts";
import { queryDeposits, type StoredDeposit } from "./deposits.ts";
import { deposits } from "./schema/deposits.ts";

export interface DepositFilter {
  streamId?: number;
  customerRef?: string;
  txHash?: string;
  status?: Deposit["status"];
  attributed?: boolean;
  quarantineReason?: QuarantineReason;
  sender?: string;
  /** The sort key of the last row of the previous page. */
  before?: [epoch: number, operationId: bigint, streamId: number, rank: number, id: string];
}

function inTransactionWithHash(hash: string): SQL | undefined {
  const prefix = hash.slice(0, TX_PREFIX_DIGITS);
  return or(
    and(between(deposits.id, prefix.padEnd(32, "0"), prefix.padEnd(32, "f")), eq(deposits.txHash, hash)),
    eq(deposits.outerTxHash, hash),
  );
}

/** Newest first, in chain order. */
export function selectDeposits(
  db: Queryable,
  filter: DepositFilter,
  limit: number,
): Promise<StoredDeposit[]> {
  const { epoch, operationId, streamId, rank, id } = deposits;
  return queryDeposits(
    db,
    and(
      when(filter.streamId, (value) => eq(streamId, value)),
      when(filter.customerRef, (value) => eq(deposits.customerRef, value)),
      when(filter.txHash, inTransactionWithHash),
      when(filter.status, (value) => eq(deposits.status, value)),
      when(filter.attributed, (value) =>
        value ? isNotNull(deposits.customerRef) : isNull(deposits.customerRef),
      ),
      when(filter.quarantineReason, (value) => eq(deposits.quarantineReason, value)),
      when(
        filter.sender,
        (value) => sql`hashtext(${deposits.sender}) = hashtext(${value}) and ${deposits.sender} = ${value}`,
      ),
      // The first comparison is the one that the indexes can use.
      when(
        filter.before,
        (key) => sql`(${epoch}, ${operationId}) <= (${key[0]}, ${key[1]})
            and (${epoch}, ${operationId}, ${streamId}, ${rank}, ${id}) < ${key}`,
      ),
    ),
    { orderBy: [epoch, operationId, streamId, rank, id].map(desc), limit },
  );
}
