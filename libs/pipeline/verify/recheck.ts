// Reads a span that has been read before, outside the queues. Whatever it records takes the workers' own
// path, so it cannot credit twice, and it records only from a provider that shows the stored hashes.

import type { AttributedArrival } from "../../domain/deposits/deposit.ts";
import { type Difference, differencesBetween } from "../../domain/deposits/differences.ts";
import { isEmpty, type Span } from "../../domain/ranges/spans.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import { Refusal } from "../../platform/input/refusal.ts";
import { pause } from "../../platform/loop/loop.ts";
import type { AttributedJob, RawJob } from "../../platform/queues/jobs.ts";
import { rawJobsFor } from "../../platform/queues/raw-jobs.ts";
import { depositFromWire } from "../../platform/queues/wire.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { attributeJob } from "../attribute/attribute.ts";
import { type Committed, commitJob } from "../commit/commit.ts";
import type { PipelineContext } from "../context.ts";
import type { Urgency } from "../fetch/client/budget.ts";
import { ignoreProviderError, type Provider } from "../fetch/provider.ts";
import { type Reading, readSpan } from "../fetch/read-span.ts";
import type { SourcePool } from "../fetch/source-pool.ts";
import { viewOf } from "./view.ts";

const PROVIDER_TIMEOUT_MS = 10_000;
const RETRY_MS = 250;
/** A lagging backend's short page makes stored deposits look extra, so such an end is asked for again. */
const TRIES_AT_THE_END = 4;

interface How {
  /** `report` compares with the stored deposits, and `repair` also commits where they differ. `replay` commits all, and `dry-run` rolls that back. */
  mode: "report" | "repair" | "replay" | "dry-run";
  urgency?: Urgency;
  pool?: SourcePool;
  /** How many records are expected. Pages are then kept small, and hashes are asked for only once something differs. */
  expected?: number;
}

export interface Rechecked extends Pick<Reading, "unavailable" | "complete"> {
  jobs: RawJob[];
  /** One for each job that was run. It is unset if the stream has been rewound meanwhile. */
  committed: (Committed | undefined)[];
  onChain: AttributedArrival[];
  stored: AttributedArrival[];
  differences: Difference[];
  /** What no provider could speak for, and how far this step has come. */
  unchecked: Span[];
  through: bigint;
}

async function ceilingOf(
  { store }: PipelineContext,
  provider: Provider,
  wanted: number,
  mustShowHashes: boolean,
): Promise<number> {
  const { latest } =
    provider.head && provider.head.latest >= wanted ? provider.head : await provider.refreshHead();
  const base = mustShowHashes ? await store.newestCheckpoint(latest) : undefined;
  // A tip below every stored hash cannot be tied to the stored history, and is what a reset looks like.
  if (!base) return mustShowHashes && (await store.newestCheckpoint()) ? 0 : latest;
  const view = await viewOf(store, provider, base);
  return view.kind === "agrees" ? view.shared : view.kind === "pruned" ? base.sequence : 0;
}

async function compare(
  { store }: PipelineContext,
  stream: Stream,
  { source }: Provider,
  span: Span,
  jobs: AttributedJob[],
): Promise<Pick<Rechecked, "onChain" | "stored" | "differences">> {
  const parts = jobs.flatMap((job) => job.parts);
  const onChain = parts.flatMap((part) =>
    part.deposits.map((wire) => depositFromWire(wire, stream.address, [])),
  );
  const rows = isEmpty(span)
    ? []
    : await store.conflictingDeposits(
        stream,
        span,
        onChain.map(({ id }) => id),
      );
  const standing = rows.filter(({ status, epoch }) => status !== "reversed" && epoch === stream.epoch);
  const unreadable = parts.flatMap((part) => part.unreadable);
  return { onChain, ...differencesBetween(standing, onChain, unreadable, span, source.showsBurns) };
}

export async function* recheck(
  context: PipelineContext,
  stream: Stream,
  span: Span,
  how: How,
): AsyncGenerator<Rechecked> {
  const { mode, urgency = "backfill", pool = context.pool } = how;
  const { clock, store } = context;
  const { kind, address } = stream;
  const compares = kind === "wallet" && (mode === "report" || mode === "repair");
  const nothing = { onChain: [], stored: [], differences: [] };
  let [limit, endTries, giveUpAt] = [how.expected, 1, clock.now() + PROVIDER_TIMEOUT_MS];
  const ceilings = new Map<Provider, number>();
  const checksHashes = (): boolean => mode !== "report" && !limit;
  const ceiling = async (provider: Provider, mustAsk = false): Promise<number> => {
    if (mustAsk || !ceilings.get(provider))
      ceilings.set(provider, await ceilingOf(context, provider, ledgerOf(span.through), checksHashes()));
    return ceilings.get(provider) ?? 0;
  };

  for (let after = span.after; after < span.through; ) {
    const request = { after, through: span.through, kind, addresses: new Set([address]), urgency, limit };
    const reading = await readSpan({ pool, ceiling }, { ...request, quiet: [], manner: "revisit" });
    // A long read outlasts the check made at its start, and the provider may have changed its history since.
    const isStale =
      reading?.records[0] &&
      checksHashes() &&
      ((await ceiling(reading.provider, true).catch(ignoreProviderError)) ?? 0) < reading.ceiling;
    if (!reading || isStale) {
      if (clock.now() > giveUpAt || pool.serving(kind).every(({ source }) => source.client.isClosed))
        throw new Refusal("unavailable", pool.describeFaults(kind));
      await pause(RETRY_MS, undefined, clock);
      continue;
    }
    const { provider, unavailable, complete, quiet, hasMore } = reading;
    const jobs = isEmpty(complete)
      ? []
      : rawJobsFor(provider.name, [{ stream, ...complete, records: reading.records }]);
    const attributed = (await Promise.all(jobs.map((job) => attributeJob(context, job)))).flatMap(
      (job) => job ?? [],
    );
    const compared = compares ? await compare(context, stream, provider, complete, attributed) : nothing;
    const end = compares && !hasMore ? await compare(context, stream, provider, quiet, []) : nothing;
    const beyond = {
      after: hasMore ? span.through : isEmpty(quiet) ? complete.through : quiet.through,
      through: span.through,
    };
    if (limit && compared.differences.length + end.differences.length > 0) {
      limit = undefined;
      ceilings.clear();
      continue;
    }

    const committed: Rechecked["committed"] = [];
    if (mode !== "report" && (!compares || compared.differences.some((each) => each.kind !== "extra")))
      for (const job of attributed)
        committed.push(await commitJob(context, job, { dryRun: mode === "dry-run" }));
    if (mode === "repair")
      await store.clearAlarms(
        "not_on_chain",
        compared.onChain.map(({ id }) => id),
      );
    const asksAgain =
      compares && (end.differences.length > 0 || !isEmpty(beyond)) && endTries++ < TRIES_AT_THE_END;
    after = hasMore || asksAgain ? complete.through : span.through;
    yield {
      unavailable,
      complete,
      jobs,
      committed,
      onChain: compared.onChain,
      stored: [...compared.stored, ...(asksAgain ? [] : end.stored)],
      differences: [...compared.differences, ...(asksAgain ? [] : end.differences)],
      unchecked: [unavailable, ...(asksAgain ? [] : [beyond])].filter((each) => !isEmpty(each)),
      through: after,
    };
    limit &&= limit * 2;
    giveUpAt = clock.now() + PROVIDER_TIMEOUT_MS;
  }
}
