import { isDeepStrictEqual } from "node:util";
import { interpreter } from "../../domain/trades/interpret.ts";
import { found, Refusal } from "../../platform/input/refusal.ts";
import { audit } from "../../store/access/audit.ts";
import { inTransaction, type Transaction } from "../../store/db/database.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { insertDeadLetters, resolveDeadLetters } from "../../store/streams/dead-letters.ts";
import { lockStream } from "../../store/streams/streams.ts";
import {
  contractEventsAfter,
  contractEventsAt,
  countContractEvents,
  reinterpretContractEvents,
} from "../../store/trades/contract-events.ts";
import { findContract, updateContract } from "../../store/trades/contracts.ts";
import { refold } from "../../store/trades/fold.ts";
import type { Operator } from "../context.ts";
import type { OnProgress } from "../wallets/progress.ts";

const STEP = 2000;

export interface Rebuilt {
  events: number;
  reinterpreted: number;
  faulty: number;
}

/** Letters are closed by operation, so each of these operations' events that is unreadable now gets one again. */
async function renewDeadLetters(tx: Transaction, stream: Stream, positions: bigint[]): Promise<void> {
  if (positions.length === 0) return;
  await resolveDeadLetters(tx, stream, positions);
  const events = await contractEventsAt(tx, stream, positions);
  const letters = events.flatMap(({ position, raw, fault }) =>
    fault ? { kind: "unreadable" as const, position, raw, cause: fault } : [],
  );
  await insertDeadLetters(tx, stream, "stored event", letters);
}

/** Reads the stored events by the contract's mapping and folds them anew. One transaction, so readers see old or new. */
export function rebuild(
  { context, actor }: Operator,
  address: string,
  onProgress?: OnProgress,
): Promise<Rebuilt> {
  return inTransaction(context.db, async (tx) => {
    const { stream, mapping } = found(await findContract(tx, address), "contract");
    const interpret = interpreter(mapping, address);
    const total = await countContractEvents(tx, stream);
    const rebuilt = { events: 0, reinterpreted: 0, faulty: 0 };
    for (let after: [bigint, number] = [0n, 0]; ; ) {
      const events = await contractEventsAfter(tx, stream, after, STEP);
      const last = events.at(-1);
      if (!last) break;
      const read = events.map((event) => ({
        event,
        id: event.id,
        ...(event.topics ? interpret(event) : { activity: null, fault: event.fault }),
      }));
      const changed = read.filter(
        ({ event, activity, fault }) => fault !== event.fault || !isDeepStrictEqual(activity, event.activity),
      );
      await reinterpretContractEvents(tx, changed);
      await renewDeadLetters(
        tx,
        stream,
        changed.filter(({ event, fault }) => event.fault || fault).map(({ event }) => event.position),
      );
      rebuilt.events += events.length;
      rebuilt.reinterpreted += changed.length;
      rebuilt.faulty += read.filter(({ fault }) => fault).length;
      onProgress?.(rebuilt.events, Math.max(total, rebuilt.events));
      after = [last.position, last.eventIndex];
    }
    // Only now, so that writers wait for the fold alone.
    const current = await lockStream(tx, address);
    if (current?.generation !== stream.generation)
      throw new Refusal("conflict", "The contract changed meanwhile. Run `landfall rebuild` again.");
    await refold(tx, current);
    await updateContract(tx, stream.id, { needsRebuild: false });
    await audit(tx, actor, "contract.rebuild", address, rebuilt);
    return rebuilt;
  });
}
