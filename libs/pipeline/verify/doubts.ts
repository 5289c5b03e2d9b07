import { isCreditable } from "../../domain/deposits/deposit.ts";
import { announceStatus } from "../../domain/deposits/events.ts";
import { cursorLedgerOf, ledgersOf } from "../../domain/ranges/progress.ts";
import { max } from "../../domain/ranges/spans.ts";
import { ledgerEnd } from "../../domain/stellar/toid.ts";
import { backoffMs } from "../../platform/loop/loop.ts";
import { audit } from "../../store/access/audit.ts";
import { inTransaction } from "../../store/db/database.ts";
import { lockDeposit, type StoredDeposit, updateDeposit } from "../../store/deposits/deposits.ts";
import { depositsInDoubt } from "../../store/deposits/unsettled-deposits.ts";
import { MAX_REWIND_LEDGERS } from "../../store/history/checkpoints.ts";
import { lockInstallation } from "../../store/history/installation.ts";
import { emit, NOTHING_OWED } from "../../store/outbox/outbox.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { streamsById } from "../../store/streams/streams.ts";
import type { PipelineContext } from "../context.ts";
import { ignoreProviderError, type TrackedSource } from "../fetch/tracked-source.ts";
import type { Upheld } from "./check-history.ts";
import { reread } from "./reread.ts";
import { runJob } from "./run-job.ts";

const MAX_AT_ONCE = 1000;
/** A lagging backend also says "not found", so that must be heard this often, over as many checks. */
const DENIALS_A_CHECK = 3;
const CHECKS_TO_REVERSE = 3;
const MAX_BACKOFF_MS = 600_000;

/** Settles the deposits that a rewind left without a position, and that reading the range again did not find. */
export class Doubts {
  #cases = new Map<string, { denials: number; tries: number; nextAt: number }>();
  #due: { deposit: StoredDeposit; stream: Stream }[] = [];

  constructor(private readonly context: PipelineContext) {}

  /** Whether any is ready to be looked into, which takes a fresh check of history first. */
  async areDue(): Promise<boolean> {
    const { db } = this.context;
    const waiting = [...this.#cases].filter(([, { nextAt }]) => nextAt > Date.now());
    // Left out by the query, so that however many cannot be settled yet, none stands in another's way.
    const deposits = await depositsInDoubt(
      db,
      waiting.map(([id]) => id),
      MAX_AT_ONCE,
    );
    this.#cases = new Map([
      ...waiting,
      ...deposits.map(({ id }) => [id, this.#cases.get(id) ?? { denials: 0, tries: 0, nextAt: 0 }] as const),
    ]);
    const streams = await streamsById(
      db,
      deposits.map(({ streamId }) => streamId),
    );
    this.#due = deposits.flatMap((deposit) => {
      const stream = streams.get(deposit.streamId);
      return stream ? { deposit, stream } : [];
    });
    return this.#due.length > 0;
  }

  /** For when none is left, so that a later doubt about the same deposit starts from no denials. */
  forget(): void {
    this.#cases.clear();
  }

  async settle({ through, witnesses }: Upheld): Promise<void> {
    for (const { deposit, stream } of this.#due.splice(0)) {
      const known = this.#cases.get(deposit.id);
      if (!known || through < deposit.ledger || witnesses.length === 0) continue;
      const earliest = earliestPlace(deposit, stream);
      const heard = await Promise.all(
        witnesses.map((witness) => lookUp(witness, deposit.txHash, earliest).catch(ignoreProviderError)),
      );
      const answers = heard.filter((answer) => answer !== "pruned");
      if (answers.length === 0) {
        Object.assign(known, { denials: 0, nextAt: Date.now() + backoffMs(known.tries++, MAX_BACKOFF_MS) });
        continue;
      }
      const providers = witnesses.filter((_, index) => heard[index] !== "pruned").map(({ name }) => name);
      const ledger = answers.find((answer) => typeof answer === "number");
      known.denials = answers.every((answer) => answer === "absent") ? known.denials + 1 : 0;
      if (ledger !== undefined) {
        known.nextAt = Date.now() + backoffMs(3 + known.tries++, MAX_BACKOFF_MS);
        await this.#readLedger(stream, ledger);
      } else if (answers.includes("failed")) {
        await this.#reverse(deposit.id, stream, { evidence: "its transaction has failed", providers });
      } else if (known.denials >= CHECKS_TO_REVERSE) {
        await this.#reverse(deposit.id, stream, {
          evidence: "its ledger was replaced, and its transaction is in no other",
          providers,
        });
      }
    }
  }

  /** The transaction stands, so the page that should have listed it left it out. */
  async #readLedger(stream: Stream, ledger: number): Promise<void> {
    const span = {
      after: max(stream.start, ledgerEnd(ledger - 1)),
      through: ledgerEnd(Math.min(ledger, cursorLedgerOf(stream))),
    };
    for await (const { jobs } of reread(this.context, stream, span))
      for (const job of jobs) await runJob(this.context, job);
  }

  async #reverse(id: string, stream: Stream, detail: object): Promise<void> {
    const { db, queues, log } = this.context;
    const wakeUp = await inTransaction(db, async (tx) => {
      const { dispute, haltReason } = await lockInstallation(tx);
      const deposit = await lockDeposit(tx, id);
      if (dispute || haltReason || !deposit || deposit.placed || deposit.status === "reversed")
        return NOTHING_OWED;
      await updateDeposit(tx, id, { status: "reversed" });
      await audit(tx, "landfall", "deposit.reverse", id, detail);
      log.error({ deposit: id, ...detail }, "a deposit is reversed");
      // One that is pending again has had its credit taken back already.
      const creditStands = isCreditable(deposit);
      return emit(tx, announceStatus({ ...deposit, status: "reversed" }, stream.id, creditStands));
    });
    queues.wakeDispatchers(wakeUp);
  }
}

/** The first ledger that a denial must cover. The transaction may have moved into a gap in the replaced range. */
function earliestPlace({ ledger }: StoredDeposit, { gaps }: Stream): number {
  const nearby = gaps.map(ledgersOf).filter(({ to_ledger }) => to_ledger >= ledger - MAX_REWIND_LEDGERS);
  return Math.min(
    ledger,
    ...nearby.map(({ from_ledger }) => Math.max(from_ledger, ledger - MAX_REWIND_LEDGERS)),
  );
}

/** The ledger that holds a transaction, if it succeeded. */
async function lookUp(
  witness: TrackedSource,
  hash: string,
  earliest: number,
): Promise<number | "failed" | "absent" | "pruned"> {
  for (let denials = 0; denials < DENIALS_A_CHECK; denials++) {
    const found = await witness.call((source) => source.transaction(hash));
    if (found) return found.successful ? found.ledger : "failed";
  }
  // Asked afterwards: the head that is known may be from before the provider pruned.
  return (await witness.refreshHead()).oldest <= earliest ? "absent" : "pruned";
}
