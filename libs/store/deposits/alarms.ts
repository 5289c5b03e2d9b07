import { and, eq, sql } from "drizzle-orm";
import type { Queryable, Transaction } from "../db/database.ts";
import { currentEpoch } from "../history/installation.ts";
import { alarms } from "../schema/history.ts";
import type { Stream } from "../schema/streams.ts";

export type Alarm = typeof alarms.$inferSelect;

/** Does nothing if history has changed since the stream was read, since the deposit is then the rewind's to settle. */
export async function raiseNotOnChain(db: Queryable, stream: Stream, id: string): Promise<void> {
  const message = `is recorded for ${stream.address}, but a provider no longer lists it`;
  await db.execute(sql`
    insert into alarms (kind, subject, message)
    select 'not_on_chain', ${id}, ${message} from deposits, streams
    where deposits.id = ${id}::uuid and placed and streams.id = ${stream.id} and generation = ${stream.generation}
    for share of streams on conflict do nothing`);
}

/** Drops the alarms of deposits that a rewind or a new epoch has taken from their position. */
export async function clearOvertakenAlarms(tx: Transaction): Promise<void> {
  await tx.execute(sql`
    delete from alarms where kind = 'not_on_chain' and not exists
      (select from deposits where id = (case kind when 'not_on_chain' then subject end)::uuid
        and placed and epoch = ${currentEpoch})`);
}

export async function clearAlarms(db: Queryable, kind: Alarm["kind"], subjects: string[]): Promise<void> {
  if (subjects.length > 0)
    await db
      .delete(alarms)
      .where(and(eq(alarms.kind, kind), sql`subject = any(${sql.param(subjects)}::text[])`));
}

export const allAlarms = (db: Queryable): Promise<Alarm[]> =>
  db.select().from(alarms).orderBy(alarms.kind, alarms.subject);
