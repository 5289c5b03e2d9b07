import { sql } from "drizzle-orm";
import type { Outcome } from "../../domain/deposits/deposit.ts";
import { type Database, type Queryable, rowsOf } from "../db/database.ts";
import { type DepositFilter, depositsMatching } from "./deposit-lists.ts";

// `deposit_outcome`, and the triggers that fill `deposit_tally_changes`, are in the migration named tallies.

export const sumByAsset = (
  db: Queryable,
  filter: DepositFilter,
): Promise<{ asset: string; outcome: Outcome; count: number; stroops: string }[]> =>
  rowsOf(
    db,
    sql`select asset, deposit_outcome(status, dismissed, quarantine_reason) as outcome, count(*)::integer as count, sum(amount_stroops) as stroops
      from deposits where ${depositsMatching(filter) ?? sql`true`} group by 1, 2 order by 1, 2`,
  );

/** Where in each epoch some deposits lie, so that a period can be paged without scanning what precedes it. */
export async function boundsOf(
  db: Queryable,
  filter: DepositFilter,
): Promise<{ epoch: number; first: bigint; last: bigint; count: number }[]> {
  const rows = await rowsOf<{ epoch: number; first: string; last: string; count: number }>(
    db,
    sql`select epoch, min(operation_id) as first, max(operation_id) as last, count(*)::integer as count
      from deposits where ${depositsMatching(filter) ?? sql`true`} group by epoch order by epoch`,
  );
  return rows.map((row) => ({ ...row, first: BigInt(row.first), last: BigInt(row.last) }));
}

const tallies = sql`(select hour, outcome, deposits from deposit_tallies union all select hour, outcome, deposits from deposit_tally_changes) tallies`;

export const countByOutcome = (db: Queryable): Promise<{ outcome: Outcome; count: number }[]> =>
  rowsOf(db, sql`select outcome, sum(deposits)::float8 as count from ${tallies} group by outcome`);

/** The last so many hours or days, up to 31 days, in UTC, by when the ledger closed. Those with no deposit are left out. */
export const countOverTime = (
  db: Queryable,
  unit: "hour" | "day",
  count: number,
): Promise<{ ms: number; outcome: Outcome; count: number }[]> =>
  rowsOf(
    db,
    sql`select (extract(epoch from date_trunc(${unit}, hour, 'UTC')) * 1000)::float8 as ms, outcome, sum(deposits)::float8 as count
      from ${tallies} where hour >= date_trunc(${unit}, now(), 'UTC') - ${`${count - 1} ${unit}`}::interval group by 1, 2 order by 1`,
  );

/**
 * Writers only append changes, so that they never wait for each other on a counter. Hours that no chart
 * shows any more are added up in one, so that totals do not get slower with the years.
 */
export async function compactTallies(db: Database): Promise<void> {
  const isOurTurn = sql`(select pg_try_advisory_xact_lock(hashtext('landfall tallies')))`;
  const isOld = sql`hour < now() - interval '32 days'`;
  await db.execute(sql`
    with changes as (delete from deposit_tally_changes where ${isOurTurn} returning *),
      old as (delete from deposit_tallies where ${isOurTurn} and hour > 'epoch' and ${isOld} returning *)
    insert into deposit_tallies (hour, outcome, deposits)
    select case when ${isOld} then 'epoch' else hour end, outcome, sum(deposits)
    from (table changes union all table old) moved group by 1, 2
    on conflict (hour, outcome) do update set deposits = deposit_tallies.deposits + excluded.deposits`);
}
