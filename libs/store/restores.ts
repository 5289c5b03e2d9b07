import { sql } from "drizzle-orm";
import { only, type Queryable, rowsOf } from "./database.ts";

/** A restore that Landfall noticed by itself is reported for a day. */
export const readRestoreState = async (
  db: Queryable,
): Promise<{ noticedCause: string | null; suspendedTokens: number }> =>
  only(
    await rowsOf(
      db,
      sql`select (select restore_cause from installation where restored_at > now() - interval '1 day') as "noticedCause",
        (select count(*)::integer from tokens where suspended_at is not null and revoked_at is null) as "suspendedTokens"`,
    ),
  );
