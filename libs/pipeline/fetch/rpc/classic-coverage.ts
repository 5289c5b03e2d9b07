// A provider without classic events answers as if no one were ever paid, and it may have had them
// off for any part of its history. Every transaction pays a fee, and fee events come with the classic
// ones. So a ledger counts as read only if it shows a fee event or has no transactions.

import { hash } from "node:crypto";
import { overlap, reach, type Span, union } from "../../../domain/ranges/spans.ts";
import { assetContractId } from "../../../domain/stellar/asset-contract.ts";
import { parseEventId } from "../../../domain/stellar/event-id.ts";
import { topicOf } from "../../../domain/stellar/scval.ts";
import { lastWholeLedger, ledgerEnd, ledgerOf } from "../../../domain/stellar/toid.ts";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import type { Urgency } from "../client/budget.ts";
import { type ProviderClient, ProviderError } from "../client/provider-client.ts";
import { callRpc, notHeld } from "./client.ts";

export const FEE_TOPICS = [topicOf("fee", "symbol"), "*"];

const FEE_PAGE_LIMIT = 1000;
const MAX_FEE_LEDGERS = 10_000;
const MAX_LEDGER_PAGE_LIMIT = 200;
/** A check stops after about this many, so that the page that it is for makes progress. */
const MAX_REQUESTS = 25;
/**
 * A week of pubnet has forty million fee events. So where a page of them spans few ledgers and the range
 * is long, one ledger in every five minutes is checked: switching off and on again takes two restarts.
 */
const MIN_LEDGERS_A_PAGE = 10;
const MIN_SAMPLED_LEDGERS = 120;
const SAMPLE_STRIDE = 60;
/** A provider's database can be replaced. */
const CACHE_TTL_MS = 600_000;

const NO_RESULTS_HASH = hash("sha256", Buffer.alloc(4), "buffer");

/** A header holds the hash of its transactions' results. Searching for it works whatever a protocol adds before it. */
export const isIdle = (headerXdr: unknown): boolean =>
  Buffer.from(String(headerXdr), "base64").includes(NO_RESULTS_HASH);

const spanOf = (from: number, to = from): Span => ({ after: ledgerEnd(from - 1), through: ledgerEnd(to) });

/** Which of one provider's ledgers are known to show every classic payment. */
export class ClassicCoverage {
  readonly #lumens: string | undefined;
  #verified: Span[] = [];
  /** Ledgers that were seen without a fee. No sample speaks for them. */
  #suspect: Span[] = [];
  #expiresAt = 0;

  constructor(
    private readonly client: ProviderClient,
    passphrase: string,
  ) {
    this.#lumens = assetContractId("native", passphrase);
  }

  /** Takes the evidence in any page of events. */
  noteEvents(events: unknown[]): void {
    const ledgers = new Set<number>();
    for (const event of events) {
      if (!isFields(event) || event.contractId !== this.#lumens) continue;
      const id = Array.isArray(event.topic) && event.topic[0] === FEE_TOPICS[0] && parseEventId(event.id);
      if (id) ledgers.add(ledgerOf(id.position - 1n));
    }
    this.#verify([...ledgers].map((ledger) => spanOf(ledger)));
  }

  /** Takes the evidence in any page of ledgers, and returns those that have transactions. */
  noteLedgers(ledgers: { sequence: number; headerXdr?: unknown }[]): number[] {
    const idle = new Set(ledgers.filter(({ headerXdr }) => isIdle(headerXdr)));
    this.#verify([...idle].map(({ sequence }) => spanOf(sequence)));
    return ledgers.filter((ledger) => !idle.has(ledger)).map(({ sequence }) => sequence);
  }

  /** Whether a range shows a fee, and how far the answer looked. */
  async fees(
    from: number,
    to: number,
    limit: number,
    urgency: Urgency = "tip",
  ): Promise<{ hasFee: boolean; scanned: number }> {
    const filters = [{ type: "contract", contractIds: [this.#lumens], topics: [FEE_TOPICS] }];
    const { events, cursor } = await this.client.page("fees", urgency, (scaled) => {
      const range = { startLedger: from, endLedger: Math.min(to + 1, from + scaled(MAX_FEE_LEDGERS)) };
      return callRpc(this.client, "getEvents", { ...range, filters, pagination: { limit } }, urgency);
    });
    const end = parseEventId(cursor);
    if (!Array.isArray(events) || !end)
      throw new ProviderError(this.client, "sent a page without events or a cursor");
    this.noteEvents(events);
    return { hasFee: events.length > 0, scanned: Math.min(to, ledgerOf(end.position - 1n)) };
  }

  /** The ledgers in a range that have transactions. */
  async busyLedgers(from: number, count: number, urgency: Urgency = "tip"): Promise<number[]> {
    const { ledgers } = await this.client.page("ledgers", urgency, (scaled) =>
      callRpc(
        this.client,
        "getLedgers",
        { startLedger: from, pagination: { limit: scaled(count) } },
        urgency,
      ),
    );
    if (
      !Array.isArray(ledgers) ||
      !ledgers.every((each) => isFields(each) && Number.isInteger(each.sequence))
    )
      throw new ProviderError(this.client, "does not answer getLedgers as RPC does");
    return this.noteLedgers(ledgers);
  }

  /**
   * How far a range can be believed. `unreadableThrough` ends the ledgers after that which lack classic
   * events. Without it, the check ran out of requests or met a backend that does not hold them.
   * `scanned` is the last ledger whose fee events have all been noted already.
   */
  async check(
    from: number,
    to: number,
    scanned: number,
    urgency: Urgency,
  ): Promise<{ through: number; unreadableThrough?: number }> {
    const unreadable = await this.#search(from, to, scanned, urgency).catch(notHeld);
    if (unreadable) this.#suspect = union(this.#suspect, [spanOf(unreadable.from, unreadable.to)]);
    const through = Math.min(to, this.#firstUnverified(from) - 1);
    return { through, unreadableThrough: unreadable?.from === through + 1 ? unreadable.to : undefined };
  }

  async #search(
    from: number,
    to: number,
    noted: number,
    urgency: Urgency,
  ): Promise<{ from: number; to: number } | undefined> {
    let [scanned, isDense, ledgerLimit] = [noted, false, 1];
    for (let requests = 0; requests < MAX_REQUESTS; requests++) {
      const next = this.#firstUnverified(from);
      if (next > to) break;
      const stride = spanOf(next, next + SAMPLE_STRIDE - 1);
      const maySample =
        to - next >= MIN_SAMPLED_LEDGERS && !this.#suspect.some((each) => overlap(each, stride));
      if (next <= scanned) {
        // It shows no fee. Ledgers can be megabytes each, so more are asked for only while they prove idle.
        const busy = await this.busyLedgers(next, Math.min(ledgerLimit, scanned - next + 1), urgency);
        if (busy.includes(next))
          return { from: next, to: await this.#lastUnreadable(next, scanned, urgency) };
        ledgerLimit = Math.min(ledgerLimit * 6, MAX_LEDGER_PAGE_LIMIT);
      } else if (isDense && maySample) {
        const sample = ledgerOf(stride.through);
        if ((await this.fees(sample, sample, 1, urgency)).hasFee) this.#verify([stride]);
        else this.#suspect = union(this.#suspect, [spanOf(sample)]);
      } else {
        ({ scanned } = await this.fees(next, to, FEE_PAGE_LIMIT, urgency));
        isDense = scanned - next < MIN_LEDGERS_A_PAGE;
      }
    }
    return undefined;
  }

  /** The last ledger with transactions in the run without fees that starts at a busy one. */
  async #lastUnreadable(first: number, scanned: number, urgency: Urgency): Promise<number> {
    const following = this.#verified.find(({ after }) => after >= ledgerEnd(first));
    let last = Math.min(scanned, following ? ledgerOf(following.after) : scanned);
    for (let count = 1; last > first; count = Math.min(count * 6, MAX_LEDGER_PAGE_LIMIT)) {
      const from = Math.max(first + 1, last - count + 1);
      await this.busyLedgers(from, last - from + 1, urgency);
      while (last >= from && this.#firstUnverified(last) > last) last--;
      if (last >= from) break;
    }
    return last;
  }

  #firstUnverified(from: number): number {
    return lastWholeLedger(reach(ledgerEnd(from - 1), this.#verified)) + 1;
  }

  #verify(spans: Span[]): void {
    this.#verified = union(this.#verified, spans);
  }

  expire(): void {
    if (this.client.clock.now() < this.#expiresAt) return;
    if (this.#expiresAt > 0) [this.#verified, this.#suspect] = [[], []];
    this.#expiresAt = this.client.clock.now() + CACHE_TTL_MS;
  }
}
