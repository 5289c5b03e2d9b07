import { contains, isEmpty, max, OPEN_END, type Span, union } from "../../domain/ranges/spans.ts";
import { lastWholeLedger, ledgerEnd } from "../../domain/stellar/toid.ts";
import { Loop, withTimeout } from "../../platform/loop/loop.ts";
import { isBacklog } from "../../platform/queues/raw-jobs.ts";
import { advanceMany } from "../../store/streams/progress.ts";
import { NO_PROVIDER_WAIT_MS, type Reading, readSpan } from "../fetch/read-span.ts";
import type { Follower } from "./follower.ts";
import type { PollerTools } from "./stream-state.ts";

const REQUESTS_FOR_A_LEDGER = 1.5;
const REQUESTS_FOR_A_WALLET = 3;
/** Each wallet that was paid takes a job for each step, so a step through a backlog gathers this many records. */
const STEP_RECORDS = 10_000;
const STEP_TIMEOUT_MS = 3000;

/**
 * Where the feed should stand for wallets that join it, given the ledgers that they have reached.
 * Going back costs requests for each ledger, and leaving a wallet to catch up alone costs some for each wallet.
 */
function cheapestStart(present: number, reached: number[]): number {
  const behind = reached.filter((ledger) => ledger < present).sort((a, b) => a - b);
  const costOf = (ledger: number, alone: number): number =>
    (present - ledger) * REQUESTS_FOR_A_LEDGER + alone * REQUESTS_FOR_A_WALLET;
  return [...behind, present]
    .map((ledger, alone) => ({ ledger, cost: costOf(ledger, alone) }))
    .reduce((best, next) => (next.cost < best.cost ? next : best)).ledger;
}

/** Follows the whole network once and hands each wallet its part, so that requests do not grow with wallets. */
export class SharedFeed {
  readonly loop: Loop;
  #readThrough = 0;
  #quiet: Span[] = [];

  constructor(
    private readonly tools: PollerTools,
    private readonly members: () => Follower[],
    idleMs: number,
  ) {
    this.loop = new Loop("reading the network's payments", tools.log, () => this.#step(idleMs));
  }

  async #step(idleMs: number): Promise<number> {
    const members = this.members();
    if (members.length === 0 || this.tools.isFull(undefined, "tail")) return idleMs;
    if (!(await this.#admit(members))) return NO_PROVIDER_WAIT_MS;
    const reading = await this.#gather(new Set(members.map(({ state }) => state.stream.address)));
    if (!reading) return NO_PROVIDER_WAIT_MS;
    if (reading.isCut) this.tools.onCut();
    await this.#fanOut(members, reading);
    this.#readThrough = lastWholeLedger(reading.complete.through);
    this.#quiet = union(this.#quiet, [reading.quiet]).filter(
      ({ through }) => through > reading.complete.through,
    );
    if (!reading.hasMore) return idleMs;
    return isEmpty(reading.complete) && isEmpty(reading.unavailable) ? NO_PROVIDER_WAIT_MS : 0;
  }

  async #gather(wallets: Set<string>): Promise<Reading | undefined> {
    const readAfter = (after: bigint): Promise<Reading | undefined> =>
      readSpan(this.tools, {
        kind: "wallet",
        span: { after, through: OPEN_END },
        quiet: this.#quiet,
        fetch: (source, from) => source.readWallets(wallets, from, "tip"),
        manner: "resume",
      });
    const startedAt = Date.now();
    const spentMs = (): number => Date.now() - startedAt;
    let reading = await readAfter(ledgerEnd(this.#readThrough));
    for (let reads = 1; reading?.hasMore && isBacklog(reading.records); reads++) {
      const { member, unavailable, complete, records } = reading;
      const leftMs = STEP_TIMEOUT_MS - spentMs();
      // A read that is given up on is wasted, so one starts only with time for two.
      if (records.length >= STEP_RECORDS || leftMs < (2 * spentMs()) / reads) break;
      const next = await withTimeout(leftMs, readAfter(complete.through));
      if (next?.member !== member || next.complete.after !== complete.through || isEmpty(next.complete))
        break;
      reading = {
        ...next,
        unavailable,
        complete: { after: complete.after, through: next.complete.through },
        records: records.concat(next.records),
      };
    }
    return reading;
  }

  /** What a new member lacks before the feed's position is its own backfill. */
  async #admit(members: Follower[]): Promise<boolean> {
    const joining = members.filter(({ backfill }) => backfill.boundary === undefined);
    if (joining.length === members.length) {
      const [lead] = await this.tools.pool.candidates("wallet");
      this.#readThrough = lead ? await this.tools.ceiling(lead) : 0;
      this.#quiet = [];
    }
    if (this.#readThrough === 0) return false;
    this.#readThrough = cheapestStart(
      this.#readThrough,
      joining.map(({ state }) => lastWholeLedger(state.tail.after)),
    );
    for (const { backfill } of joining) {
      backfill.boundary = ledgerEnd(this.#readThrough);
      backfill.advance();
    }
    return true;
  }

  /** Only wallets that were paid get jobs. One statement moves the rest on. */
  async #fanOut(
    members: Follower[],
    { member, unavailable, complete, quiet, records }: Reading,
  ): Promise<void> {
    const paid = new Map<string | undefined, typeof records>();
    for (const record of records) paid.get(record.wallet)?.push(record) ?? paid.set(record.wallet, [record]);
    const moves = await Promise.all(
      members.map(async ({ state, backfill }) => {
        if (!isEmpty(unavailable)) backfill.boundary = max(backfill.boundary ?? 0n, unavailable.through);
        const after = max(state.tail.after, complete.after);
        const own = paid.get(state.stream.address)?.filter(({ position }) => position > after) ?? [];
        const last = own.at(-1)?.position;
        if (last) await state.enqueue(member.name, { after, through: last }, own, isBacklog(records));
        return { state, stream: state.stream, after: last ?? after };
      }),
    );
    const moving = moves.filter(
      ({ stream, after }) =>
        after < complete.through ||
        !contains(union(stream.quiet, stream.covered, [{ after: 0n, through: stream.start }]), quiet),
    );
    const asOf = performance.now();
    const moved = new Map(
      (await advanceMany(this.tools.db, moving, complete.through, quiet)).map((stream) => [
        stream.id,
        stream,
      ]),
    );
    for (const { state, stream } of moving) state.update(moved.get(stream.id), asOf);
  }
}
