import { and, eq, notInArray, sql } from "drizzle-orm";
import type { Queryable } from "./database.ts";
import { alarms } from "./schema/history.ts";

export type Alarm = typeof alarms.$inferSelect;

export async function raiseAlarm(
  db: Queryable,
  kind: Alarm["kind"],
  subject: string,
  message: string,
): Promise<void> {
  await db
    .insert(alarms)
    .values({ kind, subject, message })
    .onConflictDoUpdate({ target: [alarms.kind, alarms.subject], set: { message: sql`excluded.message` } });
}

export async function clearAlarms(db: Queryable, kind: Alarm["kind"], subjects: string[]): Promise<void> {
  if (subjects.length > 0)
    await db
      .delete(alarms)
      .where(and(eq(alarms.kind, kind), sql`subject = any(${sql.param(subjects)}::text[])`));
}

export async function replaceAlarms(
  db: Queryable,
  kind: Alarm["kind"],
  raised: Pick<Alarm, "subject" | "message">[],
): Promise<void> {
  await db.delete(alarms).where(
    and(
      eq(alarms.kind, kind),
      notInArray(
        alarms.subject,
        raised.map(({ subject }) => subject),
      ),
    ),
  );
  for (const { subject, message } of raised) await raiseAlarm(db, kind, subject, message);
}

export const allAlarms = (db: Queryable): Promise<Alarm[]> =>
  db.select().from(alarms).orderBy(alarms.kind, alarms.subject);
