import { sql } from "drizzle-orm";
import type { RestoreMark } from "../../domain/deposits/restore.ts";
import { isDatabaseAway } from "../../platform/log/postgres-errors.ts";
import { type Database, only, type Queryable, rowsOf, type Transaction } from "../db/database.ts";
import { restores } from "../schema/restores.ts";
import type { Stream } from "../schema/streams.ts";
import { PROGRESS } from "../streams/progress.ts";
import { lockAllStreams } from "../streams/streams.ts";
import type { WalletSettings } from "../streams/wallets.ts";

/** How far a database's writes are known to have come. Both numbers only grow. */
export interface WriteMark {
  count: number;
  /** When a token was last revoked, or a restore last looked into that, in milliseconds. */
  revokedAt: number;
}

const REVOKED_AT = sql`coalesce(floor(date_part('epoch', greatest(
  (select max(revoked_at) from tokens), (select max(at) from restores))) * 1000), 0) as "revokedAt"`;

export interface WriteState extends WriteMark {
  uid: string;
  timeline: string | null;
}

/** Nothing on a standby, which may trail, or on a database that has no network yet. */
export const readWriteState = async (db: Queryable): Promise<WriteState | undefined> =>
  (
    await rowsOf<WriteState>(
      db,
      sql`select uid, coalesce(count, 0)::float8 as count, timeline, ${REVOKED_AT}
        from installation left join write_counter on true where not pg_is_in_recovery()`,
    )
  )[0];

/** Null where the server does not tell, as some managed ones do not. */
export const currentTimeline = (db: Database): Promise<string | null> =>
  rowsOf<{ timeline: string }>(
    db,
    sql`select left(pg_walfile_name(pg_current_wal_lsn()), 8) as timeline`,
  ).then(
    (rows) => only(rows).timeline,
    (error: unknown) => {
      if (isDatabaseAway(error)) throw error;
      return null;
    },
  );

/** Does nothing if there is a sign of loss: a count below one that was seen, or another timeline. */
export const countWrite = async (
  db: Database,
  seen: number,
  timeline: string | null,
): Promise<WriteMark | undefined> =>
  (
    await rowsOf<WriteMark>(
      db,
      sql`insert into write_counter (count, timeline)
        select 1, ${timeline} where ${seen}::bigint = 0 or exists (select from write_counter)
        on conflict (id) do update set count = write_counter.count + 1, timeline = coalesce(write_counter.timeline, excluded.timeline)
          where write_counter.count >= ${seen} and coalesce(write_counter.timeline = excluded.timeline, true)
        returning count::float8, ${REVOKED_AT}`,
    )
  )[0];

/** Past any count that a process can have seen, so that no other takes the same loss for a new one. */
const COUNT_JUMP = 1e9;

/** Needs the installation locked. */
export async function insertRestore(
  tx: Transaction,
  restore: Pick<typeof restores.$inferInsert, "epoch" | "cause" | keyof RestoreMark>,
  seen: number,
  timeline: string | null,
): Promise<void> {
  // A cut-over that was still ahead may have been postponed since, so such a wallet counts as added afterwards.
  const hasBegun = sql`stream_id not in (select streams.id from streams, installation
    where start >= ((tip_ledger + 2)::bigint << 32) - 1 and isempty(${PROGRESS.covered} + ${PROGRESS.quiet} + gaps))`;
  const walletRules = sql`(select coalesce(jsonb_object_agg(stream_id, jsonb_build_object(
    'assets', assets, 'minAmounts', min_amounts, 'numericTextMemos', numeric_text_memos)), '{}') from wallets where ${hasBegun})`;
  const openLetters = sql`(select coalesce(range_agg(int8range(coalesce(after, position - 1), position, '(]')), '{}')
    from dead_letters where stream_id = streams.id and epoch = streams.epoch and resolved_at is null)`;
  await lockAllStreams(tx);
  await tx.execute(sql`update streams set settled_by_hand = settled_by_hand + gaps + ${openLetters}
    where kind = 'wallet' and not isempty(gaps + ${openLetters})`);
  await tx.insert(restores).values({ ...restore, walletRules });
  await tx.execute(sql`insert into write_counter (count, timeline) values (${seen + COUNT_JUMP}, ${timeline})
    on conflict (id) do update set count = greatest(write_counter.count + ${COUNT_JUMP}, excluded.count), timeline = excluded.timeline`);
}

/** Oldest first. `rules` is null if the wallet was added afterwards. */
export const restoresOf = (
  db: Queryable,
  stream: Stream,
): Promise<(RestoreMark & { at: Date; rules: WalletSettings | null })[]> =>
  db
    .select({
      at: restores.at,
      restoredThroughTime: restores.restoredThroughTime,
      restoredThroughLedger: sql<
        number | null
      >`case when epoch = ${stream.epoch} then restored_through_ledger end`,
      rules: sql<WalletSettings | null>`wallet_rules -> ${String(stream.id)}::text`,
    })
    .from(restores)
    .orderBy(restores.id);

/** A restore that Landfall noticed by itself is reported for a day, or until `landfall restored`. */
export const readRestoreState = async (
  db: Queryable,
): Promise<{ noticedCause: string | null; suspendedTokens: number }> =>
  only(
    await rowsOf(
      db,
      sql`select (select cause from restores where at > now() - interval '1 day' order by id desc limit 1) as "noticedCause",
        (select count(*)::integer from tokens where suspended_at is not null and revoked_at is null) as "suspendedTokens"`,
    ),
  );
