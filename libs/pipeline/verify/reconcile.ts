import type { AttributedArrival } from "../../domain/deposits/deposit.ts";
import { isBurn } from "../../domain/deposits/horizon-arrivals.ts";
import { differenceBetween } from "../../domain/deposits/identity.ts";
import { isEmpty, type Span } from "../../domain/ranges/spans.ts";
import type { AttributedJob } from "../../platform/queues/jobs.ts";
import { depositFromWire } from "../../platform/queues/wire.ts";
import { clearAlarms } from "../../store/deposits/alarms.ts";
import { conflictingDeposits } from "../../store/deposits/deposits.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { attributeJob } from "../attribute/attribute.ts";
import type { PipelineContext } from "../context.ts";
import type { Urgency } from "../fetch/client/budget.ts";
import type { Source } from "../fetch/client/source.ts";
import { type Providers, reread } from "./reread.ts";
import { runJob } from "./run-job.ts";

export interface Difference {
  kind: "missing" | "extra" | "differing" | "unreadable";
  position: bigint;
  deposit?: AttributedArrival;
  detail: string | null;
  isRepaired: boolean;
}

/** One stretch of a wallet's history, as a provider has it and as it is stored. */
export interface Compared {
  onChain: AttributedArrival[];
  stored: AttributedArrival[];
  differences: Difference[];
  /** What no provider could speak for. */
  unchecked: Span[];
  through: bigint;
}

/** A lagging backend's short page makes stored deposits look extra, so such an end is asked for again. */
const TRIES_AT_THE_END = 4;

async function compare(
  { db }: PipelineContext,
  stream: Stream,
  { showsBurns }: Source,
  span: Span,
  jobs: AttributedJob[],
): Promise<Pick<Compared, "onChain" | "stored" | "differences">> {
  const onChain = jobs.flatMap((job) =>
    job.deposits.map((wire) => depositFromWire(wire, stream.address, "confirmed")),
  );
  const rows = isEmpty(span)
    ? []
    : await conflictingDeposits(
        db,
        stream,
        span,
        onChain.map(({ id }) => id),
      );
  const standing = rows.filter(({ status, epoch }) => status !== "reversed" && epoch === stream.epoch);
  const stored = standing.filter(
    (row) => row.operationId > span.after && row.operationId <= span.through && (showsBurns || !isBurn(row)),
  );
  const [standingById, seenIds] = [
    new Map(standing.map((row) => [row.id, row])),
    new Set(onChain.map(({ id }) => id)),
  ];
  const about = (
    kind: Difference["kind"],
    deposit: AttributedArrival,
    detail: string | null = null,
  ): Difference => ({ kind, position: deposit.operationId, deposit, detail, isRepaired: false });
  const unreadable = new Set(jobs.flatMap((job) => job.unreadable.map(({ position }) => position)));
  const differences = [
    ...onChain.flatMap((seen) => {
      const row = standingById.get(seen.id);
      if (!row) return about("missing", seen);
      const detail =
        differenceBetween(row, seen) ??
        (row.operationId === seen.operationId
          ? undefined
          : `TOID: ${row.operationId} stored, ${seen.operationId} seen`);
      return detail ? about("differing", seen, detail) : [];
    }),
    ...stored
      .filter(({ id, operationId }) => !seenIds.has(id) && !unreadable.has(String(operationId)))
      .map((row) => about("extra", row)),
    ...jobs
      .flatMap((job) => job.unreadable)
      .map(
        ({ position, cause }): Difference => ({
          kind: "unreadable",
          position: BigInt(position),
          detail: cause,
          isRepaired: false,
        }),
      ),
  ].sort((a, b) => Number(a.position - b.position));
  return { onChain, stored, differences };
}

/** Reads a span of a wallet again and holds it against the stored rows. A repair records what is missing, and raises what differs. */
export async function* reconcileSpan(
  context: PipelineContext,
  stream: Stream,
  span: Span,
  { repair, providers = context, urgency }: { repair: boolean; providers?: Providers; urgency: Urgency },
): AsyncGenerator<Compared> {
  for (let after = span.after, tries = 1; after < span.through; tries++) {
    for await (const { member, jobs, unavailable, complete, quiet, hasMore } of reread(
      providers,
      stream,
      { after, through: span.through },
      urgency,
    )) {
      const attributed = (
        await Promise.all(jobs.map((job) => attributeJob(context.db, context.passphrase, job)))
      ).flatMap((job) => job ?? []);
      const compared = await compare(context, stream, member.source, complete, attributed);
      if (repair && compared.differences.some(({ kind }) => kind !== "extra")) {
        const recorded = new Set<string>();
        for (const job of attributed)
          for (const { id } of (await runJob(context, job))?.fresh ?? []) recorded.add(id);
        for (const difference of compared.differences)
          difference.isRepaired = difference.kind === "missing" && recorded.has(difference.deposit?.id ?? "");
      }
      if (repair)
        await clearAlarms(
          context.db,
          "not_on_chain",
          compared.onChain.map(({ id }) => id),
        );
      after = complete.through;
      yield { ...compared, unchecked: [unavailable].filter((each) => !isEmpty(each)), through: after };
      if (hasMore) continue;

      const end = await compare(context, stream, member.source, quiet, []);
      const unchecked = [{ after: isEmpty(quiet) ? after : quiet.through, through: span.through }].filter(
        (each) => !isEmpty(each),
      );
      if (end.differences.length + unchecked.length > 0 && tries < TRIES_AT_THE_END) break;
      after = span.through;
      yield { ...end, unchecked, through: after };
    }
  }
}
