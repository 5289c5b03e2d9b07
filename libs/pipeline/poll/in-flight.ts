import { contains, overlap, type Span, union, without } from "../../domain/ranges/spans.ts";
import { type RawJob, spanOf } from "../../platform/queues/jobs.ts";
import { freshTag, type Queues } from "../../platform/queues/queues.ts";

interface Flight extends Span {
  id: string;
  records: number;
  checkAt: number;
}

/** A job costs Redis and the checks here as much as several records do. */
const MIN_WEIGHT = 10;
const PATIENCE_MS = 2000;
const MAX_TIMEOUT_MS = 16_000;

/** One stream's jobs that are enqueued and not yet committed. Whatever leaves here uncommitted is read again. */
export class InFlight {
  flights: Flight[] = [];
  #lost: Span[] = [];
  #patienceMs = PATIENCE_MS;

  constructor(private readonly queues: Pick<Queues, "addRaw">) {}

  get records(): number {
    return this.flights.reduce((sum, flight) => sum + Math.max(MIN_WEIGHT, flight.records), 0);
  }

  async enqueue(jobs: RawJob[]): Promise<void> {
    const isRepair = jobs.some((job) => this.#lost.some((lost) => overlap(lost, spanOf(job))));
    const ids = await this.queues.addRaw(jobs, isRepair ? freshTag() : undefined);
    const checkAt = Date.now() + (isRepair ? this.#patienceMs : PATIENCE_MS);
    for (const [index, job] of jobs.entries()) {
      this.flights.push({ ...spanOf(job), id: ids[index] ?? "", records: job.records.length, checkAt });
    }
  }

  settle(covered: Span[]): void {
    this.flights = this.flights.filter((flight) => !contains(covered, flight));
    this.#lost = this.#lost.flatMap((span) => without(span, covered));
    if (this.#lost.length === 0) this.#patienceMs = PATIENCE_MS;
  }

  /** The jobs that it is time to look for in Redis. They are not given again for a while. */
  takeOverdue(): Flight[] {
    const overdue = this.flights.filter(({ checkAt }) => checkAt <= Date.now());
    for (const flight of overdue) flight.checkAt = Date.now() + PATIENCE_MS;
    return overdue;
  }

  /** Returns how many of them had not committed in the meantime. */
  giveUp(missing: Flight[]): number {
    const lost = new Set(missing.filter((flight) => this.flights.includes(flight)));
    if (lost.size === 0) return 0;
    // A job that keeps failing must not use up the provider's rate limit.
    if (this.#lost.length > 0) this.#patienceMs = Math.min(this.#patienceMs * 2, MAX_TIMEOUT_MS);
    this.flights = this.flights.filter((flight) => !lost.has(flight));
    this.#lost = union(this.#lost, [...lost]);
    return lost.size;
  }
}
