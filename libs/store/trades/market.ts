import { and, type SQL, sql } from "drizzle-orm";
import type { CreatorState } from "../../domain/trades/completeness.ts";
import { when } from "../db/conditions.ts";
import { type Queryable, rowsOf } from "../db/database.ts";
import { inSeries, isParty } from "./contract-events.ts";
import type { Contract } from "./contracts.ts";
import { pricingTrade } from "./fold.ts";

export interface CreatorRow extends CreatorState {
  creator: string;
  current_price: string | null;
  price_24h_ago: string | null;
  last_trade_at: string | null;
  supply: string;
  holders: number;
}

/** The topics of the folded events that moved keys without saying to whom. */
const unseenTopics = ({ stream, foldedThrough }: Contract, which: SQL): SQL =>
  sql`array(select distinct coalesce(topic, 'unnamed') from contract_events
    where ${which} and ${inSeries(stream)} and type = 'KEYS_MOVED_UNSEEN' and position <= ${foldedThrough})`;

/** By address. */
export function selectCreators(
  db: Queryable,
  contract: Contract,
  filter: { creator?: string; after?: string },
  limit: number,
): Promise<CreatorRow[]> {
  const { stream, foldedThrough } = contract;
  const dayAgo = sql`(select least(${foldedThrough}, coalesce((
      select position from contract_events where ${inSeries(stream)} and sets_price and ledger_closed_at <= now() - interval '24 hours'
      order by ledger_closed_at desc, position desc limit 1), 0)))`;
  const priceOf = (through: SQL, order: "asc" | "desc"): SQL =>
    sql`(select price from (${pricingTrade(stream, sql`creators.creator`, through, order)}) trade)`;
  return rowsOf(
    db,
    sql`select creator, current_price, last_trade_at, supply, holders, overdrawn, registrations,
        coalesce(${priceOf(dayAgo, "desc")}, ${priceOf(sql`${foldedThrough}`, "asc")}) as price_24h_ago,
        ${unseenTopics(contract, sql`creator = creators.creator`)} as unseen
      from creators
      where ${and(
        sql`stream_id = ${stream.id}`,
        when(filter.creator, (value) => sql`creator = ${value}`),
        when(filter.after, (value) => sql`creator > ${value}`),
      )}
      order by creator limit ${limit}`,
  );
}

/** The largest first, and equal ones by address. A limit that the planner cannot see makes it walk the index. */
export const selectHolders = (
  db: Queryable,
  { stream }: Contract,
  creator: string,
  after: { balance: string; owner: string } | undefined,
  limit: number,
): Promise<{ owner: string; balance: string }[]> =>
  rowsOf(
    db,
    sql`select owner, balance from holdings
      where ${isParty("creator", creator, stream)} and balance > 0
        and ${after ? sql`(-balance, owner) > (-${after.balance}::numeric, ${after.owner})` : sql`true`}
      order by -balance, owner limit (select ${limit}::integer)`,
  );

/** The most valuable first. Keys with no known price count as worth nothing. */
export const selectHoldings = (
  db: Queryable,
  { stream }: Contract,
  owner: string,
  after: { value: string; creator: string } | undefined,
  limit: number,
): Promise<{ creator: string; balance: string; current_price: string | null; value: string }[]> =>
  rowsOf(
    db,
    sql`select * from (
        select creator, balance, current_price, balance * coalesce(current_price, 0) as value
        from holdings, lateral (select current_price from creators
          where stream_id = ${stream.id} and creator = holdings.creator limit 1) priced
        where owner = ${owner} and stream_id = ${stream.id} and balance > 0) held
      where ${after ? sql`(-value, creator) > (-${after.value}::numeric, ${after.creator})` : sql`true`}
      order by -value, creator limit ${limit}`,
  );

export async function hasUnreadableEvents(db: Queryable, { stream }: Contract): Promise<boolean> {
  const unreadable = await rowsOf(
    db,
    sql`(select from contract_events where ${inSeries(stream)} and fault is not null limit 1)
      union all (select from dead_letters where stream_id = ${stream.id} and epoch = ${stream.epoch} and resolved_at is null limit 1)`,
  );
  return unreadable.length > 0;
}

/** What the folded creators, all together, leave in doubt. */
export async function summariseCreators(
  db: Queryable,
  contract: Contract,
): Promise<CreatorState | undefined> {
  const [row] = await rowsOf<CreatorRow>(
    db,
    sql`select coalesce(max(overdrawn), 0) as overdrawn, coalesce(min(registrations), 1) as registrations,
        ${unseenTopics(contract, sql`true`)} as unseen
      from creators where stream_id = ${contract.stream.id}`,
  );
  return row;
}
