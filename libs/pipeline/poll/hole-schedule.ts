import { endsAtRecord, type Span } from "../../domain/ranges/spans.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 120_000;

/** No backend that is still in service is this far behind: about ten minutes. */
const SETTLED_DEPTH_LEDGERS = 120;
const SETTLED_AFTER_MS = 30_000;

/**
 * When to read each hole. Seeing a record at or past its end closes one. Where a wallet has no such
 * record, there are only empty pages to go by, and those are believed once they are old and repeated.
 */
export class HoleSchedule {
  #rests = new Map<bigint, { since: number; until: number }>();

  /** The holes that are not resting. */
  due(holes: Span[]): Span[] {
    this.#rests = new Map(
      [...this.#rests].filter(([through]) => holes.some((hole) => hole.through === through)),
    );
    return holes.filter(({ through }) => (this.#rests.get(through)?.until ?? 0) <= Date.now());
  }

  /** After a read that left the hole open. It rests as long again as it has so far. */
  rest(hole: Span): void {
    const { through } = hole;
    const since = this.#rests.get(through)?.since ?? Date.now();
    // The record that such a hole ends at is known to exist, so a backend that has it will soon be reached.
    const longestMs = endsAtRecord(hole) ? 3 * FIRST_BACKOFF_MS : MAX_BACKOFF_MS;
    this.#rests.set(through, {
      since,
      until: Date.now() + Math.min(longestMs, FIRST_BACKOFF_MS + Date.now() - since),
    });
  }

  isSettled({ through }: Span, tip: number): boolean {
    const since = this.#rests.get(through)?.since ?? Date.now();
    return Date.now() - since >= SETTLED_AFTER_MS && tip - ledgerOf(through) >= SETTLED_DEPTH_LEDGERS;
  }
}
