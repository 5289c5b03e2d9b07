import { sql } from "drizzle-orm";
import { only, rowsOf, type Transaction } from "./database.ts";

/** Once the staged rows are applied: how many customers were stored with the random id that their row was given. */
export async function countGeneratedIds(tx: Transaction, streamId: number): Promise<number> {
  const rows = await rowsOf<{ count: number }>(
    tx,
    sql`select count(*)::integer from staged_customers join addresses using (customer_ref, muxed_id)
      where stream_id = ${streamId} and not has_id`,
  );
  return only(rows).count;
}
