import { eq, type SQL, sql } from "drizzle-orm";
import { cursorOf } from "../../domain/ranges/progress.ts";
import { max, min, type Span } from "../../domain/ranges/spans.ts";
import { ACTOR_SIGN } from "../../domain/trades/activity.ts";
import { only, rowsOf, type Transaction } from "../db/database.ts";
import type { Stream } from "../schema/streams.ts";
import { contracts, creators, holdings } from "../schema/trades.ts";
import { deleteContractEvents, hasEventId, inSeries, isParty } from "./contract-events.ts";
import { updateContract } from "./contracts.ts";

// The fold is done by Postgres, where the events already are. Every function here needs the stream's row locked.

const actorSign = sql.raw(
  `case type ${Object.entries(ACTOR_SIGN)
    .map(([type, sign]) => `when '${type}' then ${sign}`)
    .join(" ")} end`,
);

const inSpan = ({ after, through }: Span): SQL => sql`position > ${after} and position <= ${through}`;

/** Adds some events to the balances, or takes them out. Sums do not depend on order. Returns their creators. */
async function addUp(tx: Transaction, stream: Stream, which: SQL, sign: 1 | -1): Promise<string[]> {
  const rows = await rowsOf<{ creator: string }>(
    tx,
    sql`with chosen as materialized (
        select type, creator, actor, recipient, amount * ${sign}::integer as amount from contract_events
        where ${inSeries(stream)} and type is not null and ${which}
      ), deltas as materialized (
        select owner, creator, sum(delta) as delta
        from (select actor as owner, creator, amount * ${actorSign} as delta from chosen
          union all select recipient, creator, amount from chosen where recipient is not null) moves
        group by owner, creator having sum(delta) <> 0
      ), moved as (
        insert into holdings (stream_id, owner, creator, balance) select ${stream.id}, owner, creator, delta from deltas
        on conflict (owner, creator, stream_id) do update set balance = holdings.balance + excluded.balance
        returning owner, creator, balance
      ), changes as (
        -- Grouped rather than joined: a join planned on guessed row counts can take quadratic time.
        select creator, sum(balance) as now, sum(balance) - sum(delta) as before, 0 as registered
        from (select owner, creator, balance, 0 as delta from moved union all select owner, creator, 0, delta from deltas) sides
        group by owner, creator
        union all select creator, 0, 0, (type = 'CREATOR_REGISTERED')::integer * ${sign}::integer from chosen
      )
      insert into creators (stream_id, creator, supply, holders, overdrawn, registrations)
      select ${stream.id}, creator, sum(greatest(now, 0) - greatest(before, 0)), sum((now > 0)::integer - (before > 0)::integer),
        sum((now < 0)::integer - (before < 0)::integer), sum(registered)
      from changes group by creator
      on conflict (stream_id, creator) do update set supply = creators.supply + excluded.supply,
        holders = creators.holders + excluded.holders, overdrawn = creators.overdrawn + excluded.overdrawn,
        registrations = creators.registrations + excluded.registrations
      returning creator`,
  );
  return rows.map(({ creator }) => creator);
}

/** The query for one creator's trade that sets a price: the first, or the last up to a position. */
export const pricingTrade = (stream: Stream, creator: SQL, through: SQL, order: "asc" | "desc"): SQL =>
  sql`select price, ledger_closed_at from contract_events
    where ${isParty("creator", creator, stream)} and epoch = ${stream.epoch} and type is not null and position <= ${through} and sets_price is true
    order by position ${sql.raw(order)}, event_index ${sql.raw(order)} limit 1`;

/** The last trade in chain order sets the price, wherever the events that were just folded lie. */
async function reprice(tx: Transaction, stream: Stream, touched: string[], through: bigint): Promise<void> {
  if (touched.length === 0) return;
  await tx.execute(sql`
    update creators set (current_price, last_trade_at) = (${pricingTrade(stream, sql`creators.creator`, sql`${through}`, "desc")})
    where stream_id = ${stream.id} and creator = any(${sql.param(touched)}::text[])`);
}

const foldedThroughOf = async (tx: Transaction, stream: Stream): Promise<bigint> =>
  only(
    await tx
      .select({ through: contracts.foldedThrough })
      .from(contracts)
      .where(eq(contracts.streamId, stream.id)),
  ).through;

/** Folds what the cursor has passed, and those of some new events that landed behind it. */
export async function foldToCursor(
  tx: Transaction,
  stream: Stream,
  fresh: { id: string; position: bigint }[],
): Promise<void> {
  const folded = await foldedThroughOf(tx, stream);
  const through = max(folded, cursorOf(stream));
  const behind = fresh.filter(({ position }) => position <= folded).map(({ id }) => id);
  const touched = behind.length > 0 ? await addUp(tx, stream, hasEventId(behind), 1) : [];
  if (through > folded) {
    touched.push(...(await addUp(tx, stream, inSpan({ after: folded, through }), 1)));
    await updateContract(tx, stream.id, { foldedThrough: through });
  }
  await reprice(tx, stream, touched, through);
}

/** Empties the read models, for the same fold from the start. */
export async function clearFold(tx: Transaction, stream: Stream): Promise<void> {
  await tx.delete(holdings).where(eq(holdings.streamId, stream.id));
  await tx.delete(creators).where(eq(creators.streamId, stream.id));
  await updateContract(tx, stream.id, { foldedThrough: 0n });
}

export async function refold(tx: Transaction, stream: Stream): Promise<void> {
  const through = max(await foldedThroughOf(tx, stream), cursorOf(stream));
  await clearFold(tx, stream);
  await tx.execute(sql`set local work_mem = '64MB'`);
  await reprice(tx, stream, await addUp(tx, stream, inSpan({ after: 0n, through }), 1), through);
  await updateContract(tx, stream.id, { foldedThrough: through });
}

/** Takes the events after a position out of the read models, and deletes them, to be read again. */
export async function unfoldAfter(tx: Transaction, stream: Stream, position: bigint): Promise<void> {
  const folded = await foldedThroughOf(tx, stream);
  const touched = await addUp(tx, stream, inSpan({ after: position, through: folded }), -1);
  await deleteContractEvents(tx, sql`${inSeries(stream)} and position > ${position}`);
  await updateContract(tx, stream.id, { foldedThrough: min(folded, position) });
  await reprice(tx, stream, touched, position);
  await tx.execute(sql`
    delete from creators where stream_id = ${stream.id} and creator = any(${sql.param(touched)}::text[])
      and not exists (select from contract_events where ${isParty("creator", sql`creators.creator`, stream)} and epoch = ${stream.epoch} and type is not null)`);
}
