import { sql } from "drizzle-orm";
import type { Span } from "../../domain/ranges/spans.ts";
import { type Queryable, rowsOf } from "../db/database.ts";
import { currentEpoch } from "../history/installation.ts";
import type { Stream } from "../schema/streams.ts";

/** The ids of what some streams have recorded in a span. */
export async function recordedIn(
  db: Queryable,
  streams: Stream[],
  { after, through }: Span,
): Promise<string[]> {
  const rows = await rowsOf<{ id: string }>(
    db,
    sql`select id from deposits
      where epoch = ${currentEpoch} and operation_id > ${after} and operation_id <= ${through}
        and stream_id = any(${sql.param(streams.map(({ id }) => id))}::integer[])
      union all
      select id from contract_events
      where stream_id = any(${sql.param(streams.map(({ id }) => id))}::integer[])
        and epoch = ${currentEpoch} and position > ${after} and position <= ${through}`,
  );
  return rows.map(({ id }) => id.replaceAll("-", ""));
}
