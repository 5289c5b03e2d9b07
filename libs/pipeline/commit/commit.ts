// Invariant: a job's rows, events and ranges commit together, and only in the generation that it was read in.
// So a crash can repeat a range but never skip one, and a rewind voids every job that was under way.

import { contains } from "../../domain/ranges/spans.ts";
import { isUniqueViolation } from "../../platform/log/postgres-errors.ts";
import { type AttributedJob, spanOf } from "../../platform/queues/jobs.ts";
import { Rollback } from "../../store/db/database.ts";
import type { WakeUp } from "../../store/outbox/outbox.ts";
import type { Queries } from "../../store/store.ts";
import type { NewDeadLetter } from "../../store/streams/dead-letters.ts";
import type { PipelineContext } from "../context.ts";
import { recordContractEvents } from "./record-contract-events.ts";
import { recordDeposits } from "./record-deposits.ts";
import type { Recorded } from "./recorder.ts";

export interface Committed {
  recorded: number;
  replayed: number;
  /** The rows that were new. */
  fresh: { id: string; position: bigint; stream: string }[];
  deadLetters: (NewDeadLetter & { stream: string })[];
}

type Needs = Pick<PipelineContext, "store" | "settings" | "clock" | "queues">;

const TRIES = 4;

async function updateDeadLetters(
  tx: Queries,
  provider: string,
  recorded: Recorded,
): Promise<NewDeadLetter[]> {
  const { stream, part, isRereading, seen, conflicts } = recorded;
  const unreadable = part.unreadable.map(
    ({ position, raw, unreadable: cause, after }): NewDeadLetter => ({
      kind: "unreadable",
      position: BigInt(position),
      after: after === undefined ? undefined : BigInt(after),
      raw: JSON.stringify(raw),
      cause,
    }),
  );
  const letters = [...unreadable, ...conflicts];
  if (letters.length > 0) await tx.insertDeadLetters(stream, provider, letters);
  if (isRereading) {
    const troubled = new Set(letters.map(({ position }) => position));
    const understood = [...part.ignored.map(BigInt), ...seen.map(({ position }) => position)];
    await tx.resolveDeadLetters(
      stream,
      understood.filter((position) => !troubled.has(position)),
    );
  }
  return letters;
}

async function write(
  context: Needs,
  tx: Queries,
  job: AttributedJob,
  hasCollided: boolean,
): Promise<[Committed, WakeUp]> {
  const found = await tx.findStreams(job.parts.map(({ stream }) => stream.address));
  const streams = new Map(found.map((stream) => [stream.address, stream]));
  const parts = job.parts.flatMap((part) => {
    const [stream, span] = [streams.get(part.stream.address), spanOf(part)];
    if (stream?.generation !== part.stream.generation || stream.haltReason) return [];
    return { stream, part, span, isRereading: hasCollided || contains(stream.covered, span) };
  });
  if (!parts[0]) throw new Rollback();
  const record = parts[0].stream.kind === "wallet" ? recordDeposits : recordContractEvents;
  const recorded = await record(context, tx, job, parts);
  const events = recorded.flatMap((each) => each.events);
  const wakeUp = await tx.emit(
    parts.some(({ isRereading }) => isRereading) ? await tx.unwritten(events) : events,
  );

  const committed: Committed = { recorded: 0, replayed: 0, fresh: [], deadLetters: [] };
  for (const each of recorded) {
    const {
      seen,
      fresh,
      conflicts,
      stream: { address: stream },
    } = each;
    for (const letter of await updateDeadLetters(tx, job.provider, each))
      committed.deadLetters.push({ ...letter, stream });
    for (const { id, position } of fresh) committed.fresh.push({ id, position, stream });
    committed.recorded += fresh.length;
    committed.replayed += seen.length - fresh.length - conflicts.length;
  }
  // Late, because it locks the streams' rows. If one was rewound meanwhile, the poller reads the others again.
  const changes = parts.map(({ stream, span }) => ({ stream, covered: [span] }));
  if ((await tx.advanceStreams(changes)) < changes.length) throw new Rollback();
  for (const { finish } of recorded) await finish?.();
  return [committed, wakeUp];
}

/** Commits a job and wakes the dispatchers. Returns nothing if it was read before a rewind. */
export async function commitJob(
  context: Needs,
  job: AttributedJob,
  { dryRun = false } = {},
): Promise<Committed | undefined> {
  for (let tries = 1; ; tries++) {
    try {
      const [committed, wakeUp] = await context.store.transaction(async (tx) => {
        const written = await write(context, tx, job, tries > 1);
        if (dryRun) throw new Rollback(written[0]);
        return written;
      });
      context.queues.wakeDispatchers(wakeUp);
      return committed;
    } catch (error) {
      if (error instanceof Rollback) return error.outcome as Committed | undefined;
      if (!isUniqueViolation(error) || tries === TRIES) throw error;
    }
  }
}
