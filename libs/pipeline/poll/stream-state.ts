import { ledgersOf, unread } from "../../domain/ranges/progress.ts";
import { contains, isEmpty, OPEN_END, type Span, without } from "../../domain/ranges/spans.ts";
import { ledgerOf } from "../../domain/stellar/toid.ts";
import type { Logger } from "../../platform/log/logger.ts";
import type { SourceRecord } from "../../platform/queues/jobs.ts";
import type { Queues } from "../../platform/queues/queues.ts";
import { rawJobsFor } from "../../platform/queues/raw-jobs.ts";
import type { Database } from "../../store/db/database.ts";
import type { Stream } from "../../store/schema/streams.ts";
import { markCovered, markQuiet, markUnavailable } from "../../store/streams/progress.ts";
import type { Reader, Reading } from "../fetch/read-span.ts";
import { InFlight } from "./in-flight.ts";

export interface PollerTools extends Reader {
  db: Database;
  queues: Queues;
  log: Logger;
  /** Whether reading must wait for the workers. If so, the caller is woken when they have made room. */
  isFull(state: StreamState | undefined, part: "tail" | "backfill"): boolean;
  /** A page has shown ledgers past the tip that is known. */
  onCut(): void;
}

/** One generation of one stream: its row as last seen, and its jobs that have not committed yet. */
export class StreamState {
  readonly inFlight: InFlight;
  #asOf = 0;

  constructor(
    public stream: Stream,
    private readonly tools: PollerTools,
  ) {
    this.inFlight = new InFlight(tools.queues);
  }

  get unread(): Span[] {
    return unread(this.stream, this.inFlight.flights);
  }

  get tail(): Span {
    return this.unread.at(-1) ?? { after: OPEN_END, through: OPEN_END };
  }

  /** Takes the row as a query begun at that time found it. Answers can arrive out of order. */
  update(stream: Stream | undefined, asOf: number): void {
    if (stream?.generation !== this.stream.generation || asOf < this.#asOf) return;
    this.stream = stream;
    this.#asOf = asOf;
    this.inFlight.settle(stream.covered);
  }

  async change(query: (db: Database, stream: Stream) => Promise<Stream | undefined>): Promise<void> {
    const asOf = performance.now();
    this.update(await query(this.tools.db, this.stream), asOf);
  }

  enqueue(provider: string, span: Span, records: SourceRecord[], inRuns?: boolean): Promise<void> {
    return this.inFlight.enqueue(rawJobsFor(this.stream, provider, span, records, inRuns));
  }

  /** Passes on all that a read has settled. */
  async apply({ member, unavailable, complete, quiet, records, isCut }: Reading): Promise<void> {
    if (isCut) this.tools.onCut();
    if (!isEmpty(unavailable)) await this.#giveUp(unavailable, member.name);
    // A contract's empty range still takes a job, since that is what moves its fold.
    if (records.length > 0 || (this.stream.kind === "contract" && !isEmpty(complete)))
      await this.enqueue(member.name, complete, records);
    else if (!isEmpty(complete)) await this.change((db, stream) => markCovered(db, stream, complete));
    if (!contains(this.stream.quiet, quiet)) await this.change((db, stream) => markQuiet(db, stream, quiet));
  }

  /** Ledgers that were seen to be quiet are no gap. They count as read only when no provider could show otherwise. */
  async #giveUp(span: Span, provider: string): Promise<void> {
    const { address, kind, quiet, gaps, covered } = this.stream;
    const isFinal = !this.tools.pool.mayHold(kind, ledgerOf(span.through));
    const lost = without(span, quiet, gaps, covered);
    for (const gap of lost)
      this.tools.log.error(
        { stream: address, provider, ...ledgersOf(gap) },
        "gap: no provider has these ledgers",
      );
    if (isFinal || lost.length > 0)
      await this.change((db, stream) => markUnavailable(db, stream, span, isFinal));
  }
}
