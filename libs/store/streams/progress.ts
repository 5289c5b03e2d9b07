// A stream's sets only grow within a generation, and every change names the generation that it was read in.
//
// Idle wallets share one cursor, so that a ledger which pays none of them rewrites one row. A wallet with
// `idle_after` set is also covered from there to the installation's `idle_through`. Any change to its own
// row adds that range to it and clears `idle_after`. Within a generation `idle_through` never goes back, so
// a statement that sees an older value of it claims less, never more.

import { and, eq, getTableColumns, type SQL, sql } from "drizzle-orm";
import type { ProgressChange } from "../../domain/ranges/progress.ts";
import { isEmpty, OPEN_END, type Span } from "../../domain/ranges/spans.ts";
import { builtOnce, type Database, inTransaction, type Queryable, type Transaction } from "../db/database.ts";
import { lockInstallation } from "../history/installation.ts";
import { formatSpans } from "../schema/columns.ts";
import { installation, newGeneration, type Stream, streams } from "../schema/streams.ts";

/** Names a stream as it was when something was read. After a rewind it matches no row. */
export type StreamVersion = Pick<Stream, "id" | "generation">;
export type StreamChange = ProgressChange & { stream: StreamVersion };

const setText = (spans: Span[] = []): string => formatSpans(spans.filter((span) => !isEmpty(span)));
const asSet = (...spans: Span[]): SQL => sql`${setText(spans)}::int8multirange`;

const idleUpTo = (column: string): SQL =>
  sql.raw(`case when streams.idle_after is null then '{}' else int8multirange(int8range(streams.idle_after,
    greatest(streams.idle_after, (select ${column} from installation)), '(]')) end`);

/** The cursor moves only if nothing is missing before the new part. */
const isReadUpTo = (position: SQL, read: SQL): SQL =>
  sql`int8range(streams.start, greatest(streams.start, ${position}), '(]') <@ (${read} + streams.gaps)`;

const covered = sql`(streams.covered + ${idleUpTo("idle_through")})`;
const quiet = sql`(streams.quiet + ${idleUpTo("idle_quiet_through")} - ${covered})`;
const advancedAt = sql`greatest(streams.advanced_at, case when streams.idle_after is not null
  and ${isReadUpTo(sql`streams.idle_after`, sql`streams.covered + streams.quiet`)} then (select idle_advanced_at from installation) end)`;

/** The columns with the idle range added. Nothing may read the stored ones. */
export const PROGRESS = { covered, quiet, advancedAt };

const { idleAfter: _idleAfter, ...stored } = getTableColumns(streams);

export const streamColumns = {
  ...stored,
  covered: sql`${covered}`.mapWith(streams.covered),
  quiet: sql`${quiet}`.mapWith(streams.quiet),
  advancedAt: sql`${advancedAt}`.mapWith(streams.advancedAt),
  haltReason: sql<string | null>`(select trust ->> 'reason' from installation)`,
};

const given = (name: string, type: string): SQL => sql`${sql.placeholder(name)}::${sql.raw(type)}[]`;

const advance = builtOnce((db) =>
  db
    .update(streams)
    .set({
      covered: sql`was_covered + change.covered`,
      quiet: sql`was_quiet + change.quiet - change.covered - was_covered`,
      gaps: sql`gaps + change.unavailable - was_covered - was_quiet - change.covered - change.quiet`,
      acceptedGaps: sql`accepted_gaps - change.covered`,
      advancedAt: sql`case when not isempty(change.covered + change.quiet)
        and ${isReadUpTo(sql`lower(change.covered + change.quiet) - 1`, sql`was_covered + was_quiet`)} then now() else was_advanced_at end`,
      idleAfter: null,
    })
    // Locked in the order of their ids, as everywhere. A row that had to be waited for is read again.
    .from(
      sql`(select given.*, ${covered} as was_covered, ${quiet} as was_quiet, ${advancedAt} as was_advanced_at
        from unnest(${given("ids", "integer")}, ${given("generations", "text")}, ${given("covered", "int8multirange")},
          ${given("quiet", "int8multirange")}, ${given("unavailable", "int8multirange")}) as given(stream_id, generation, covered, quiet, unavailable)
        join streams on streams.id = given.stream_id and streams.generation = given.generation
        order by streams.id for no key update of streams) change`,
    )
    .where(sql`${streams.id} = change.stream_id`)
    .returning({ id: streams.id }),
);

/** Takes one change for each stream. Returns how many were made: a stream that has been rewound since is left out. */
export async function advanceStreams(db: Queryable, changes: StreamChange[]): Promise<number> {
  if (changes.length === 0) return 0;
  const advanced = await advance(db, {
    ids: changes.map(({ stream }) => stream.id),
    generations: changes.map(({ stream }) => stream.generation),
    covered: changes.map((change) => setText(change.covered)),
    quiet: changes.map((change) => setText(change.quiet)),
    unavailable: changes.map((change) => setText(change.unavailable)),
  });
  return advanced.length;
}

/** The same as `advanceStreams` for wallets that were paid nothing in a span and looked quiet after it. */
export function advanceIdle(
  db: Database,
  wallets: StreamVersion[],
  span: Span,
  quietThrough: bigint,
): Promise<void> {
  return inTransaction(db, async (tx) => {
    const { idleThrough } = await lockInstallation(tx);
    if (span.through < idleThrough) {
      const change = { covered: [span], quiet: [{ after: span.through, through: quietThrough }] };
      await advanceStreams(
        tx,
        wallets.map((stream) => ({ stream, ...change })),
      );
      return;
    }
    const versions = sql.param(wallets.map(({ id, generation }) => `${id} ${generation}`));
    const isIdle = sql`id || ' ' || generation in (select unnest(${versions}::text[]))`;
    const mustChange = sql`case when idle_after is null then ${isIdle} else ${span.after > idleThrough} or idle_after > ${span.after} or not ${isIdle} end`;
    await tx
      .update(streams)
      .set({ ...PROGRESS, idleAfter: sql`case when ${isIdle} then ${span.after}::bigint end` })
      .where(sql`id in (select id from streams where ${mustChange} order by id for no key update)`);
    await tx.update(installation).set({
      idleThrough: span.through,
      idleQuietThrough: sql`greatest(idle_quiet_through, ${quietThrough})`,
      idleAdvancedAt: sql`now()`,
    });
  });
}

/** The stream must be locked. */
export async function markAccepted(tx: Transaction, { id }: Stream, spans: Span[]): Promise<void> {
  const range = asSet(...spans);
  await tx
    .update(streams)
    .set({
      covered: sql`covered + ${range}`,
      gaps: sql`gaps - ${range}`,
      acceptedGaps: sql`accepted_gaps + ${range}`,
      settledByHand: sql`settled_by_hand + ${range}`,
    })
    .where(eq(streams.id, id));
}

export const isVersion = ({ id, generation }: StreamVersion): SQL | undefined =>
  and(eq(streams.id, id), eq(streams.generation, generation));

/** Notes how many ledgers some streams are behind, for the time left. Null ends a backlog. */
export async function noteBacklog(
  db: Queryable,
  backlogs: { stream: StreamVersion; ledgers: number | null }[],
): Promise<void> {
  const [ids, ledgers] = [backlogs.map(({ stream }) => stream.id), backlogs.map((each) => each.ledgers)];
  await db.execute(sql`
    update streams set backlog_ledgers = ledgers, backlog_since = case when ledgers is not null then now() end
    from (select given.* from unnest(${sql.param(ids)}::integer[], ${sql.param(ledgers)}::integer[]) as given(stream_id, ledgers)
      join streams locked on locked.id = stream_id order by locked.id for no key update of locked) backlog
    where id = stream_id and (backlog_since is null) = (ledgers is not null)`);
}

/** Forgets everything after a position in one kind's streams, and outdates their jobs. They and the installation must be locked. */
export async function rewindStreams(
  tx: Transaction,
  kind: Stream["kind"],
  position: bigint,
): Promise<Stream[]> {
  const undone = asSet({ after: position, through: OPEN_END });
  const rewound = await tx
    .update(streams)
    .set({
      generation: newGeneration,
      covered: sql`${covered} - ${undone}`,
      gaps: sql`gaps - ${undone}`,
      quiet: sql`${quiet} - ${undone}`,
      acceptedGaps: sql`accepted_gaps - ${undone}`,
      rechecked: sql`array(select least(reached, ${position}) from unnest(rechecked) reached)`,
      advancedAt: sql`now()`,
      idleAfter: null,
    })
    .where(eq(streams.kind, kind))
    .returning(streamColumns);
  if (kind === "wallet") await tx.update(installation).set({ idleThrough: 0n, idleQuietThrough: 0n });
  return rewound;
}
