// With `numeric_text_memos`, a text memo of digits names a customer in two ways, which must not be two customers.
import { type SQL, sql } from "drizzle-orm";
import { only, rowsOf, type Transaction } from "../db/database.ts";

const MAX_SHOWN = 200;

/** Whether the option is on. It cannot be switched until the transaction ends. */
export const takesNumericMemos = async (tx: Transaction, streamId: number): Promise<boolean> =>
  only(
    await rowsOf<{ is_on: boolean }>(
      tx,
      sql`select numeric_text_memos as is_on from wallets where stream_id = ${streamId} for share`,
    ),
  ).is_on;

/** Those who add ids or memo texts that could clash take turns from here on. */
export async function lockCustomers(tx: Transaction, streamId: number): Promise<void> {
  await tx.execute(sql`select pg_advisory_xact_lock(hashtext('landfall import'), ${streamId}::integer)`);
}

/** Stored customers whose memo text is another's id: all of a wallet's, or those that involve some customers. */
export function numericMemoClashes(
  tx: Transaction,
  streamId: number,
  among?: SQL,
): Promise<{ line: number; message: string }[]> {
  const ours = sql`(select * from addresses where stream_id = ${streamId})`;
  const chosen = among
    ? sql`(select line, stored.* from ${among} chosen join ${ours} stored using (customer_ref))`
    : sql`(select 0 as line, * from ${ours} stored)`;
  const textAsId = sql`case when texts.memo_text ~ '^(0|[1-9][0-9]{0,19})$' then texts.memo_text::numeric end`;
  const pair = sql`line, texts.memo_text, texts.customer_ref as text_owner, ids.customer_ref as id_owner`;
  return rowsOf(
    tx,
    sql`select min(line) as line, format('the memo_text %s of %s is the muxed_id of %s, which numeric_text_memos would confuse',
        to_json(memo_text), to_json(text_owner), to_json(id_owner)) as message
      from (select ${pair} from ${chosen} texts join ${ours} ids on ids.muxed_id = ${textAsId}
        union all select ${pair} from ${chosen} ids join ${ours} texts on texts.memo_text = ids.muxed_id::text) pairs
      where text_owner <> id_owner group by memo_text, text_owner, id_owner order by 1 limit ${MAX_SHOWN}`,
  );
}

export const oneCustomer = (customerRef: string): SQL =>
  sql`(select 0 as line, ${customerRef}::text collate "C" as customer_ref)`;
