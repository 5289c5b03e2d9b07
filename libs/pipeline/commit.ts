import { compareWithStored } from "../deposits/compare.ts";
import { announce } from "../deposits/events.ts";
import { isPossiblySettled } from "../deposits/restore.ts";
import { type AttributedJob, depositFromWire, spanOf } from "../queues/jobs.ts";
import { type Database, inTransaction, isUniqueViolation, type Transaction } from "../store/database.ts";
import { insertDeadLetters, type NewDeadLetter, resolveDeadLetters } from "../store/dead-letters.ts";
import { depositsInTheWay, insertDeposits } from "../store/deposits.ts";
import { requireInstallation } from "../store/installation.ts";
import { emit, type WakeUp } from "../store/outbox.ts";
import { findStream, markCovered } from "../store/streams.ts";
import { holds } from "../streams/spans.ts";

export interface Committed {
  recorded: number;
  quarantined: number;
  replayed: number;
  deadLetters: NewDeadLetter[];
  wakeUp: WakeUp;
}

class Rewound extends Error {}

const TRIES = 4;

async function write(tx: Transaction, job: AttributedJob, hasCollided: boolean): Promise<Committed> {
  const stream = await findStream(tx, job.stream.address);
  if (stream?.generation !== job.stream.generation) throw new Rewound();
  const span = spanOf(job);
  const seen = job.deposits.map((wire) => depositFromWire(wire, stream.address, "confirmed"));
  const installation = await requireInstallation(tx);
  for (const deposit of seen) deposit.possiblySettled = isPossiblySettled(deposit, installation);

  // New ranges almost never collide, so they leave the looking to the unique indexes.
  const isRereading = hasCollided || holds(stream.covered, span);
  const stored = isRereading
    ? await depositsInTheWay(
        tx,
        stream,
        span,
        seen.map(({ id }) => id),
      )
    : [];
  const placed = stored.filter((deposit) => deposit.placed && deposit.epoch === stream.epoch);
  const { fresh, conflicts } = isRereading
    ? compareWithStored(seen, stored, placed)
    : { fresh: seen, conflicts: [] };

  const deadLetters: NewDeadLetter[] = [
    ...job.unreadable.map(({ position, raw, cause }) => ({
      kind: "unreadable" as const,
      position: BigInt(position),
      raw,
      cause,
    })),
    ...conflicts.map(({ seen, cause }) => ({
      kind: "conflict" as const,
      position: seen.operationId,
      raw: seen.raw,
      cause,
    })),
  ];
  await insertDeposits(tx, stream, job.provider, fresh);
  const wakeUp = await emit(
    tx,
    fresh.flatMap((deposit) => announce(deposit, stream.id)),
  );
  await insertDeadLetters(tx, stream, job.provider, deadLetters);
  if (isRereading) {
    const troubled = new Set(deadLetters.map(({ position }) => position));
    const understood = [...job.ignored.map(BigInt), ...seen.map(({ operationId }) => operationId)];
    await resolveDeadLetters(
      tx,
      stream,
      understood.filter((position) => !troubled.has(position)),
    );
  }
  // Last, because it locks the stream's row. In the same commit: a crash can repeat a range but never skip one.
  if (!(await markCovered(tx, job.stream, span))) throw new Rewound();
  return {
    recorded: fresh.length,
    quarantined: fresh.filter(({ quarantineReason }) => quarantineReason).length,
    replayed: seen.length - fresh.length - conflicts.length,
    deadLetters,
    wakeUp,
  };
}

/** Commits a job's rows, events and range together. Returns nothing if its stream has been rewound since. */
export async function commitJob(db: Database, job: AttributedJob): Promise<Committed | undefined> {
  for (let tries = 1; ; tries++) {
    try {
      return await inTransaction(db, (tx) => write(tx, job, tries > 1));
    } catch (error) {
      if (error instanceof Rewound) return undefined;
      if (!isUniqueViolation(error) || tries === TRIES) throw error;
    }
  }
}
