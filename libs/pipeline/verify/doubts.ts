import { transition } from "../../domain/deposits/transition.ts";
import { cursorLedgerOf, ledgersOf } from "../../domain/ranges/progress.ts";
import { max } from "../../domain/ranges/spans.ts";
import { ledgerEnd } from "../../domain/stellar/toid.ts";
import { MAX_REWIND_LEDGERS } from "../../domain/trust/trust.ts";
import { randomTag } from "../../platform/loop/clock.ts";
import { backoffMs } from "../../platform/loop/loop.ts";
import type { StoredDeposit } from "../../store/deposits/deposits.ts";
import { NOTHING_OWED } from "../../store/outbox/outbox.ts";
import type { Stream } from "../../store/schema/streams.ts";
import type { PipelineContext } from "../context.ts";
import { ignoreProviderError, type Provider } from "../fetch/provider.ts";
import { recheck } from "./recheck.ts";

const MAX_AT_ONCE = 1000;
/** A lagging backend also says "not found", so that must be heard this often, over as many checks. */
const DENIALS_A_CHECK = 3;
const CHECKS_TO_REVERSE = 3;
const MAX_BACKOFF_MS = 600_000;

const NEW_CASE = { denials: 0, tries: 0, nextAt: 0 };

/** Looks up the deposits that a rewind left without a position, and that reading the range again did not find. */
export class Doubts {
  #cases = new Map<string, typeof NEW_CASE>();
  #due: StoredDeposit[] = [];

  constructor(private readonly context: PipelineContext) {}

  /** Whether any is ready to be looked up, which takes a fresh check of history first. */
  async areDue(): Promise<boolean> {
    const { store, clock } = this.context;
    const waiting = [...this.#cases].filter(([, { nextAt }]) => nextAt > clock.now());
    // Left out by the query, so that however many cannot be decided yet, none stands in another's way.
    this.#due = await store.depositsInDoubt(
      waiting.map(([id]) => id),
      MAX_AT_ONCE,
    );
    this.#cases = new Map([
      ...waiting,
      ...this.#due.map(({ id }) => [id, this.#cases.get(id) ?? { ...NEW_CASE }] as const),
    ]);
    return this.#due.length > 0;
  }

  /** For when none is left, so that a later doubt about the same deposit starts from no denials. */
  forget(): void {
    this.#cases.clear();
  }

  /** Only providers that have just shown all the stored hashes are asked. */
  async decide(verified: { through: number; providers: string[] }): Promise<void> {
    const { store, pool, clock } = this.context;
    const asked = pool.providers.filter(({ name }) => verified.providers.includes(name));
    const streams = await store.streamsById(this.#due.map(({ streamId }) => streamId));
    for (const deposit of this.#due.splice(0)) {
      const [known, stream] = [this.#cases.get(deposit.id), streams.get(deposit.streamId)];
      if (!known || !stream || verified.through < deposit.ledger || asked.length === 0) continue;
      const earliest = earliestLedger(deposit, stream);
      const heard = await Promise.all(
        asked.map((provider) => lookUp(provider, deposit.txHash, earliest).catch(ignoreProviderError)),
      );
      const answers = heard.filter((answer) => answer !== "pruned");
      const providers = asked.filter((_, index) => heard[index] !== "pruned").map(({ name }) => name);
      const ledger = answers.find((answer) => typeof answer === "number");
      known.denials = answers[0] && answers.every((answer) => answer === "absent") ? known.denials + 1 : 0;
      if (answers.length === 0 || ledger !== undefined)
        known.nextAt = clock.now() + backoffMs((ledger ? 3 : 0) + known.tries++, MAX_BACKOFF_MS, clock);
      if (ledger !== undefined) {
        // The transaction stands, so the page that should have listed it left it out.
        const span = {
          after: max(stream.start, ledgerEnd(ledger - 1)),
          through: ledgerEnd(Math.min(ledger, cursorLedgerOf(stream))),
        };
        for await (const _step of recheck(this.context, stream, span, { mode: "replay" }));
      } else if (answers.includes("failed")) {
        await this.#reverse(deposit.id, { evidence: "its transaction has failed", providers });
      } else if (known.denials >= CHECKS_TO_REVERSE) {
        await this.#reverse(deposit.id, {
          evidence: "its ledger was replaced, and its transaction is in no other",
          providers,
        });
      }
    }
  }

  async #reverse(id: string, detail: object): Promise<void> {
    const { store, queues, log, clock } = this.context;
    const wakeUp = await store.transaction(async (tx) => {
      const { trust } = await tx.lockInstallation();
      const stored = await tx.lockDeposit(id);
      if (trust.state !== "trusted" || !stored?.inDoubt || stored.status === "reversed") return NOTHING_OWED;
      const { deposit, events } = transition(stored, { type: "reverse" }, randomTag(clock));
      await tx.saveDeposits([deposit]);
      await tx.audit("landfall", "deposit.reverse", id, detail);
      log.error({ deposit: id, ...detail }, "a deposit is reversed");
      return tx.emit(events);
    });
    queues.wakeDispatchers(wakeUp);
  }
}

/** The first ledger that a denial must cover. The transaction may have moved into a gap in the replaced range. */
function earliestLedger({ ledger }: StoredDeposit, { gaps }: Stream): number {
  const nearby = gaps.map(ledgersOf).filter(({ to_ledger }) => to_ledger >= ledger - MAX_REWIND_LEDGERS);
  return Math.min(
    ledger,
    ...nearby.map(({ from_ledger }) => Math.max(from_ledger, ledger - MAX_REWIND_LEDGERS)),
  );
}

/** The ledger that holds a transaction, if it succeeded. */
async function lookUp(
  provider: Provider,
  hash: string,
  earliest: number,
): Promise<number | "failed" | "absent" | "pruned"> {
  for (let denials = 0; denials < DENIALS_A_CHECK; denials++) {
    const found = await provider.call((source) => source.transaction(hash));
    if (found) return found.successful ? found.ledger : "failed";
  }
  // Asked afterwards: the head that is known may be from before the provider pruned.
  return (await provider.refreshHead()).oldest <= earliest ? "absent" : "pruned";
}
