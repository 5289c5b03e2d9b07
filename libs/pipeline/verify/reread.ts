import { isEmpty, type Span } from "../../domain/ranges/spans.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import { pause } from "../../platform/loop/loop.ts";
import type { RawJob } from "../../platform/queues/jobs.ts";
import { rawJobsFor } from "../../platform/queues/raw-jobs.ts";
import type { Database } from "../../store/db/database.ts";
import { newestCheckpoint } from "../../store/history/checkpoints.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { Urgency } from "../fetch/client/budget.ts";
import { type Reader, type Reading, readSpan, streamRequest } from "../fetch/read-span.ts";
import type { SourcePool } from "../fetch/source-pool.ts";
import { ignoreProviderError, type TrackedSource } from "../fetch/tracked-source.ts";

const PROVIDER_TIMEOUT_MS = 10_000;
const RETRY_MS = 250;

export interface Providers {
  pool: SourcePool;
  /** Holds the stored ledger hashes. Without it a provider is taken at its word, which suits a report and no commit. */
  db?: Database;
}

/** A provider may be read as far as the stored hashes go, if it shows the same as they do. */
function readerFor({ pool, db }: Providers, through: number): Reader {
  const ceilings = new Map<TrackedSource, number>();
  const vouch = async (member: TrackedSource): Promise<number> => {
    const { latest, oldest } =
      member.head && member.head.latest >= through ? member.head : await member.refreshHead();
    if (!db) return latest;
    const [newest, base] = await Promise.all([newestCheckpoint(db), newestCheckpoint(db, latest)]);
    // A tip below every stored hash cannot be tied to the stored history, and is what a reset looks like.
    const isSame = base
      ? base.sequence < oldest || (await member.ledger(base.sequence))?.hash === base.hash
      : !newest;
    return isSame ? (base?.sequence ?? latest) : 0;
  };
  return {
    pool,
    async ceiling(member, mustAsk) {
      if (mustAsk || !ceilings.get(member)) ceilings.set(member, await vouch(member));
      return ceilings.get(member) ?? 0;
    },
  };
}

/** Reads a span from the providers, outside the queues. Each step has the jobs for what it read. */
export async function* reread(
  providers: Providers,
  stream: Stream,
  span: Span,
  urgency: Urgency = "backfill",
): AsyncGenerator<Reading & { jobs: RawJob[] }> {
  const { pool } = providers;
  const reader = readerFor(providers, ledgerOf(span.through));
  for (let after = span.after, giveUpAt = Date.now() + PROVIDER_TIMEOUT_MS; after < span.through; ) {
    const reading = await readSpan(
      reader,
      streamRequest(stream, { after, through: span.through }, urgency, "revisit"),
    );
    // A long read outlasts the check made at its start, and the provider may have changed its history since.
    const isStale =
      providers.db &&
      reading?.records.length &&
      ((await reader.ceiling(reading.member, true).catch(ignoreProviderError)) ?? 0) < reading.ceiling;
    if (!reading || isStale) {
      const isHopeless = pool.serving(stream.kind).every(({ source }) => source.provider.isClosed);
      if (Date.now() > giveUpAt || isHopeless)
        throw new Refusal("unavailable", pool.describeFaults(stream.kind));
      await pause(RETRY_MS);
      continue;
    }
    const { member, complete, records, hasMore } = reading;
    yield { ...reading, jobs: isEmpty(complete) ? [] : rawJobsFor(stream, member.name, complete, records) };
    if (!hasMore) return;
    after = complete.through;
    giveUpAt = Date.now() + PROVIDER_TIMEOUT_MS;
  }
}
