import { xdr } from "@stellar/stellar-sdk/base";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { TX_HASH } from "../../../domain/stellar/patterns.ts";
import { topicOf } from "../../../domain/stellar/scval.ts";
import { ledgerEnd, ledgerOf } from "../../../domain/stellar/toid.ts";
import { Unreadable } from "../../../domain/stellar/unreadable.ts";
import { backoffMs, pause } from "../../../platform/loop/loop.ts";
import type { Urgency } from "../client/budget.ts";
import type { Listed } from "../client/paging.ts";
import { type ProviderClient, ProviderError } from "../client/provider-client.ts";
import { type Page, type Query, sourceRecord } from "../client/source.ts";
import { type ClassicCoverage, FEE_TOPICS } from "./classic-coverage.ts";
import { callRpc } from "./client.ts";
import { type Envelope, readEnvelope } from "./envelope.ts";
import { type EventPage, readEvents } from "./events.ts";
import { arrivalsInTransfers, rawOf, type Transfer, transferIn } from "./transfers.ts";

const ENVELOPES_AT_ONCE = 8;
const ENVELOPE_TRIES = 5;
/** Each operation costs a request, so a page is cut at the first ledger's end after this many. */
const OPERATIONS_A_PAGE = 200;
const CACHED_ENVELOPES = 5000;
/** A transaction that is listed but not served for this long becomes a dead letter, so that later ones flow. */
const MAX_MISSING_MS = 10_000;
/** This near the tip, fee events are asked for with the transfers, so that checking for them costs no request. */
const TIP_LEDGERS = 3;
const TIP_PAGE_LIMIT = 3000;

/** Burns name no receiver, so the whole network's are asked for. */
function filtersFor(wallets: ReadonlySet<string>, withFees: boolean): object[] {
  const receiver = wallets.size === 1 ? topicOf([...wallets].join(), "address") : "*";
  const topics = [
    [topicOf("transfer", "symbol"), "*", receiver, "*"],
    [topicOf("mint", "symbol"), receiver, "*"],
    [topicOf("burn", "symbol"), "*", "*"],
    ...(withFees ? [FEE_TOPICS] : []),
  ];
  return [{ type: "contract", topics }];
}

interface Operation {
  position: bigint;
  wallet: string;
  txHash: string;
  transfers: Transfer[];
}

/** Finds payments in the unified asset events, and reads each one's envelope to tell it from its lookalikes. */
export class WalletReader {
  /** A transaction never changes, so a page that failed halfway need not ask for these again. */
  readonly #envelopes = new LRUCache<string, Promise<Envelope | Unreadable>>({ max: CACHED_ENVELOPES });
  readonly #missingSince = new LRUCache<string, number>({ max: CACHED_ENVELOPES });

  constructor(
    private readonly client: ProviderClient,
    private readonly passphrase: string,
    private readonly coverage: ClassicCoverage,
  ) {}

  async read(query: Query, latest: number): Promise<Page> {
    const { addresses, after, urgency } = query;
    const isAtTip = latest - ledgerOf(after) <= TIP_LEDGERS;
    const filters = filtersFor(addresses, isAtTip);
    const pageLimit = isAtTip ? TIP_PAGE_LIMIT : undefined;
    const listed = await readEvents(this.client, { ...query, filters, pageLimit, unit: "ledger" });
    const { events, ...page } = await this.#withClassicEvents(listed, after, isAtTip, urgency);
    const all = this.#operationsIn(events, addresses);
    const lastTaken = all[OPERATIONS_A_PAGE];
    const through = lastTaken ? ledgerEnd(ledgerOf(lastTaken.position)) : page.through;
    const limit = pLimit(ENVELOPES_AT_ONCE);
    const taken = all.filter(({ position }) => position <= through && position <= query.through);
    const records = await limit
      .map(taken, async ({ position, wallet, txHash, transfers }) => {
        const envelope = await this.#envelope(txHash, urgency);
        return sourceRecord(wallet, { position, raw: { events: transfers.map(rawOf) } }, () => {
          if (envelope instanceof Unreadable) throw envelope;
          return arrivalsInTransfers(transfers, position, envelope);
        });
      })
      .finally(() => limit.clearQueue());
    const payments = records.filter(({ record }) => record.arrivals?.length !== 0);
    return { ...page, records: payments, through, hasMore: page.hasMore || through < page.through };
  }

  /** Cuts a page short of any ledger that may lack classic events. */
  async #withClassicEvents(
    page: EventPage,
    after: bigint,
    hasFees: boolean,
    urgency: Urgency,
  ): Promise<EventPage> {
    if (page.through <= after) return page;
    this.coverage.noteEvents(page.events.map(({ raw }) => raw));
    const [from, to] = [ledgerOf(after + 1n), ledgerOf(page.through)];
    // Fees come first in a ledger, so a page that starts inside one lacks them.
    const scanned = hasFees && after === ledgerEnd(from - 1) ? to : 0;
    const checked = await this.coverage.check(from, to, scanned, urgency);
    if (checked.through === to) return page;
    if (checked.through >= from) {
      const through = ledgerEnd(checked.through);
      const events = page.events.filter(({ position }) => position <= through);
      return { ...page, events, through, hasMore: true };
    }
    const firstHeld = checked.unreadableThrough && checked.unreadableThrough + 1;
    return { ...page, events: [], through: after, hasMore: firstHeld !== undefined, firstHeld };
  }

  #operationsIn(events: Listed[], wallets: ReadonlySet<string>): Operation[] {
    const operations = new Map<string, Operation>();
    for (const { position, raw, after } of events) {
      const transfer = transferIn(raw, wallets, this.passphrase);
      if (!transfer) continue;
      if (after !== undefined) throw new ProviderError(this.client, "sent a transfer without an id");
      for (const wallet of transfer.to ? [transfer.to] : wallets) {
        const key = `${position} ${wallet}`;
        const txHash = String(transfer.event.txHash);
        const operation = operations.get(key) ?? { position, wallet, txHash, transfers: [] };
        operation.transfers.push(transfer);
        operations.set(key, operation);
      }
    }
    return [...operations.values()];
  }

  #envelope(hash: string, urgency: Urgency): Promise<Envelope | Unreadable> {
    const known = this.#envelopes.get(hash);
    if (known) return known;
    const asked = this.#fetchEnvelope(hash, urgency);
    this.#envelopes.set(hash, asked);
    const forget = (): boolean => this.#envelopes.delete(hash);
    asked.then((envelope) => envelope instanceof Unreadable && forget(), forget);
    return asked;
  }

  async #fetchEnvelope(hash: string, urgency: Urgency): Promise<Envelope | Unreadable> {
    if (!TX_HASH.test(hash)) return new Unreadable("its transaction's hash cannot be read");
    const { clock } = this.client;
    for (let tries = 1; tries <= ENVELOPE_TRIES; tries++) {
      const { status, envelopeXdr } = await callRpc(this.client, "getTransaction", { hash }, urgency);
      if (status === "SUCCESS") {
        try {
          return readEnvelope(
            xdr.TransactionEnvelope.fromXdr(Buffer.from(String(envelopeXdr), "base64")),
            this.passphrase,
          );
        } catch (error) {
          return new Unreadable(
            `its transaction's envelope cannot be decoded: ${JSON.stringify((error as Error).message.slice(0, 200))}`,
          );
        }
      }
      // A backend that is behind the one that listed the event does not know the transaction yet.
      await pause(backoffMs(tries, 1000, clock) / 5, undefined, clock);
    }
    const since = this.#missingSince.get(hash) ?? clock.now();
    this.#missingSince.set(hash, since);
    const problem = `lists a transfer in ${hash}, but not that transaction`;
    if (clock.now() - since >= MAX_MISSING_MS) return new Unreadable(`the provider ${problem}`);
    throw new ProviderError(this.client, problem);
  }
}
