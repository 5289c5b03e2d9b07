import {
  and,
  desc,
  eq,
  getTableColumns,
  isNull,
  lt,
  lte,
  type Placeholder,
  type SQL,
  sql,
} from "drizzle-orm";
import type { PgUpdateSetSource } from "drizzle-orm/pg-core";
import { inMs, when } from "../db/conditions.ts";
import { builtOnce, type Queryable, type Transaction } from "../db/database.ts";
import { deliveries, type Endpoint, endpoints, events } from "../schema/outbox.ts";

const exists = (id: string | Placeholder): SQL | undefined =>
  and(eq(endpoints.id, id), isNull(endpoints.deletedAt));

const elapsedMs = (since: SQL): SQL<number> =>
  sql`extract(epoch from now() - ${since}) * 1000`.mapWith(Number);

/** Times are worked out by Postgres, so that dispatchers need not agree on the clock. */
const liveColumns = {
  ...getTableColumns(endpoints),
  isProbeDue: sql<boolean>`coalesce(${endpoints.probeAt} <= now(), false)`,
  isOverlapping: sql<boolean>`coalesce(${endpoints.previousSecretUntil} > now(), false)`,
  failingForMs: elapsedMs(sql`coalesce(${endpoints.failuresSince}, now())`),
  unspentMs: elapsedMs(sql`greatest(${endpoints.pacedThrough}, now() - interval '1 second')`),
};
export type LiveEndpoint = Endpoint & {
  isProbeDue: boolean;
  isOverlapping: boolean;
  failingForMs: number;
  unspentMs: number;
};

const selectLive = builtOnce((db) =>
  db
    .select(liveColumns)
    .from(endpoints)
    .where(exists(sql.placeholder("id"))),
);
const selectForChange = builtOnce((db) =>
  db
    .select(liveColumns)
    .from(endpoints)
    .where(exists(sql.placeholder("id")))
    .for("update"),
);

export const findEndpoint = async (db: Queryable, id: string): Promise<LiveEndpoint | undefined> =>
  (await selectLive(db, { id }))[0];

export const lockEndpoint = async (tx: Transaction, id: string): Promise<LiveEndpoint | undefined> =>
  (await selectForChange(tx, { id }))[0];

/** One endpoint or all. Whoever changes deliveries in bulk locks their endpoints first. */
export async function lockEndpoints(tx: Transaction, id: string | undefined): Promise<void> {
  await tx
    .select({ id: endpoints.id })
    .from(endpoints)
    .where(id === undefined ? undefined : exists(id))
    .orderBy(endpoints.id)
    .for("update");
}

export async function insertEndpoint(tx: Transaction, values: typeof endpoints.$inferInsert): Promise<void> {
  await tx.insert(endpoints).values(values);
}

export async function updateEndpoint(
  tx: Transaction,
  id: string,
  changes: PgUpdateSetSource<typeof endpoints>,
): Promise<void> {
  await tx.update(endpoints).set(changes).where(eq(endpoints.id, id));
}

/** The row stays, for the attempt log and the audit trail. */
export async function deleteEndpoint(tx: Transaction, id: string): Promise<void> {
  await updateEndpoint(tx, id, {
    deletedAt: sql`now()`,
    secret: Buffer.alloc(0),
    previousSecret: null,
    headers: null,
  });
  await tx.delete(deliveries).where(eq(deliveries.endpointId, id));
}

/** Probing starts with the first failure, so that a receiver's return is noticed long before the next retry. */
export async function noteFailure(
  tx: Transaction,
  endpoint: LiveEndpoint,
  probeInMs: number,
  retryAfterMs: number,
): Promise<void> {
  await updateEndpoint(tx, endpoint.id, {
    failuresSince: sql`coalesce(failures_since, now())`,
    probeAt: sql`greatest(coalesce(probe_at, ${inMs(probeInMs)}), ${inMs(retryAfterMs)})`,
  });
}

/** Requests that hang count as failures before they time out, which a long timeout would put off. */
export async function noteSilence(db: Queryable, id: string, forMs: number): Promise<void> {
  const since = inMs(-forMs);
  await db
    .update(endpoints)
    .set({ failuresSince: since })
    .where(and(exists(id), sql`failures_since is null and coalesce(last_success_at <= ${since}, true)`));
}

export const allCredentials = (
  db: Queryable,
): Promise<Pick<Endpoint, "id" | "secret" | "previousSecret" | "headers">[]> =>
  db
    .select({
      id: endpoints.id,
      secret: endpoints.secret,
      previousSecret: endpoints.previousSecret,
      headers: endpoints.headers,
    })
    .from(endpoints)
    .where(isNull(endpoints.deletedAt))
    .orderBy(endpoints.id);

/** True for the one dispatcher that gets to send the probe that is due. */
export async function takeProbeTurn(tx: Transaction, id: string, intervalMs: number): Promise<boolean> {
  const taken = await tx
    .update(endpoints)
    .set({ probeAt: inMs(intervalMs) })
    .where(and(exists(id), lte(endpoints.probeAt, sql`now()`)));
  return taken.rowCount === 1;
}

export const lastAcceptedEvent = async (
  db: Queryable,
  id: string,
): Promise<{ seq: bigint; id: string; body: string } | undefined> =>
  (
    await db
      .select({ seq: events.seq, id: events.id, body: events.body })
      .from(events)
      .where(eq(events.seq, sql`(select last_accepted_seq from endpoints where id = ${id})`))
  )[0];

export type DescribedEndpoint = Endpoint & { wallet: string | null; contract: string | null };

/** Newest first, since ids begin with the time. */
export const selectEndpoints = (
  db: Queryable,
  filter: { id?: string; before?: string; isFailing?: boolean },
  limit: number,
): Promise<DescribedEndpoint[]> =>
  db
    .select({
      ...getTableColumns(endpoints),
      wallet: sql<string | null>`(select address from streams where id = wallet_id)`,
      contract: sql<string | null>`(select address from streams where id = contract_id)`,
    })
    .from(endpoints)
    .where(
      and(
        isNull(endpoints.deletedAt),
        when(filter.id, (value) => eq(endpoints.id, value)),
        when(filter.before, (value) => lt(endpoints.id, value)),
        when(filter.isFailing, (value) => eq(endpoints.isFailing, value)),
      ),
    )
    .orderBy(desc(endpoints.id))
    .limit(limit);
