import { contains } from "../../domain/ranges/spans.ts";
import { isUniqueViolation } from "../../platform/log/postgres-errors.ts";
import { type AttributedJob, spanOf } from "../../platform/queues/jobs.ts";
import { type Database, inTransaction, Rollback, type Transaction } from "../../store/db/database.ts";
import { emit, unwritten, type WakeUp } from "../../store/outbox/outbox.ts";
import {
  insertDeadLetters,
  type NewDeadLetter,
  resolveDeadLetters,
} from "../../store/streams/dead-letters.ts";
import { markCovered } from "../../store/streams/progress.ts";
import { findStream } from "../../store/streams/streams.ts";
import { recordContractEvents } from "./record-contract-events.ts";
import { recordDeposits } from "./record-deposits.ts";

export interface Committed {
  recorded: number;
  replayed: number;
  /** The rows that were new. */
  fresh: { id: string; position: bigint }[];
  deadLetters: NewDeadLetter[];
  wakeUp: WakeUp;
}

const TRIES = 4;

async function write(
  tx: Transaction,
  job: AttributedJob,
  hasCollided: boolean,
  confirmationDepth: number,
): Promise<Committed> {
  const stream = await findStream(tx, job.stream.address);
  if (stream?.generation !== job.stream.generation || stream.haltReason) throw new Rollback();
  const span = spanOf(job);
  const isRereading = hasCollided || contains(stream.covered, span);
  const record = stream.kind === "wallet" ? recordDeposits : recordContractEvents;
  const { seen, fresh, conflicts, events, finish } = await record(tx, stream, job, {
    isRereading,
    confirmationDepth,
  });
  const wakeUp = await emit(tx, isRereading ? await unwritten(tx, events) : events);

  const unreadable = job.unreadable.map(
    ({ position, raw, cause, after }): NewDeadLetter => ({
      kind: "unreadable",
      position: BigInt(position),
      after: after === undefined ? undefined : BigInt(after),
      raw: JSON.stringify(raw),
      cause,
    }),
  );
  const deadLetters = [...unreadable, ...conflicts];
  await insertDeadLetters(tx, stream, job.provider, deadLetters);
  if (isRereading) {
    const troubled = new Set(deadLetters.map(({ position }) => position));
    const understood = [...job.ignored.map(BigInt), ...seen.map(({ position }) => position)];
    await resolveDeadLetters(
      tx,
      stream,
      understood.filter((position) => !troubled.has(position)),
    );
  }
  // Late, because it locks the stream's row. In the same commit: a crash can repeat a range but never skip one.
  const covered = await markCovered(tx, job.stream, span);
  if (!covered) throw new Rollback();
  await finish?.(covered);
  return {
    recorded: fresh.length,
    replayed: seen.length - fresh.length - conflicts.length,
    fresh,
    deadLetters,
    wakeUp,
  };
}

/** Commits a job's rows, events and range together. Returns nothing if its stream has been rewound since. */
export async function commitJob(
  db: Database,
  job: AttributedJob,
  { dryRun = false, confirmationDepth = 0 } = {},
): Promise<Committed | undefined> {
  for (let tries = 1; ; tries++) {
    try {
      return await inTransaction(db, async (tx) => {
        const committed = await write(tx, job, tries > 1, confirmationDepth);
        if (dryRun) throw new Rollback(committed);
        return committed;
      });
    } catch (error) {
      if (error instanceof Rollback) return error.outcome as Committed | undefined;
      if (!isUniqueViolation(error) || tries === TRIES) throw error;
    }
  }
}
