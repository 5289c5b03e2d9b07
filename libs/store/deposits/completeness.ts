import { sql } from "drizzle-orm";
import { type Queryable, rowsOf } from "../db/database.ts";
import { currentEpoch } from "../history/installation.ts";

/** In milliseconds. A ledger closed no earlier than `min` and no later than `max`, which are infinite if unknown. */
export interface CloseTime {
  min: number;
  max: number;
}

/** From the nearest ledgers on either side whose time is stored: those with a checkpoint or anyone's deposit. */
export async function closeTimesOf(db: Queryable, ledgers: number[]): Promise<Map<number, CloseTime>> {
  const deposit = sql`select ledger_closed_at from deposits where epoch = ${currentEpoch} and placed`;
  const rows = await rowsOf<{ ledger: number; min: number | null; max: number | null }>(
    db,
    sql`select wanted as ledger,
        date_part('epoch', greatest(
          (select closed_at from checkpoints where sequence <= wanted order by sequence desc limit 1),
          (${deposit} and operation_id < (wanted::bigint + 1) << 32 order by operation_id desc limit 1))) * 1000 as min,
        date_part('epoch', least(
          (select closed_at from checkpoints where sequence >= wanted order by sequence limit 1),
          (${deposit} and operation_id >= wanted::bigint << 32 order by operation_id limit 1))) * 1000 as max
      from unnest(${sql.param([...new Set(ledgers)])}::integer[]) wanted`,
  );
  return new Map(
    rows.map(({ ledger, min, max }) => [ledger, { min: min ?? -Infinity, max: max ?? Infinity }]),
  );
}

export interface UnsettledLedgers {
  streamId: number;
  reason: "dead_letter" | "in_doubt";
  first: number;
  last: number;
  /** Set for a dead letter of an earlier epoch, whose ledger number says nothing of its time. */
  recordedAtMs: number | null;
}

/** Ledgers that count as read, but hold an open dead letter or a deposit that a rewind left in doubt. */
export const unsettledLedgers = (db: Queryable): Promise<UnsettledLedgers[]> =>
  rowsOf(
    db,
    sql`select stream_id as "streamId", 'dead_letter' as reason, (coalesce(after + 1, position) >> 32)::integer as first,
          (position >> 32)::integer as last,
          case when epoch <> ${currentEpoch} then date_part('epoch', created_at) * 1000 end as "recordedAtMs"
        from dead_letters where resolved_at is null
      union select stream_id, 'in_doubt', ledger, ledger, null
        from deposits where placed is null and status <> 'reversed' and epoch = ${currentEpoch}`,
  );
