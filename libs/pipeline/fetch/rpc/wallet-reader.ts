import { xdr } from "@stellar/stellar-sdk/base";
import pLimit from "p-limit";
import { TX_HASH } from "../../../domain/stellar/patterns.ts";
import { topicOf } from "../../../domain/stellar/scval.ts";
import { ledgerEnd, ledgerOf } from "../../../domain/stellar/toid.ts";
import { backoffMs, pause } from "../../../platform/loop/loop.ts";
import type { SourceRecord } from "../../../platform/queues/jobs.ts";
import type { Urgency } from "../client/budget.ts";
import { type Provider, ProviderError } from "../client/provider.ts";
import type { Page } from "../client/source.ts";
import { type ClassicCoverage, FEE_TOPICS } from "./classic-coverage.ts";
import { callRpc } from "./client.ts";
import { type Envelope, readEnvelope } from "./envelope.ts";
import { readEvents } from "./events.ts";
import { asPaymentRecord, type Transfer, transferIn } from "./transfers.ts";

const ENVELOPES_AT_ONCE = 8;
const ENVELOPE_TRIES = 5;
/** Each operation costs a request, so a page is cut at the first ledger's end after this many. */
const OPERATIONS_A_PAGE = 200;
const REMEMBERED_ENVELOPES = 5000;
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
  readonly #envelopes = new Map<string, Promise<Envelope | Error>>();

  constructor(
    private readonly provider: Provider,
    private readonly passphrase: string,
    private readonly coverage: ClassicCoverage,
  ) {}

  async read(
    wallets: ReadonlySet<string>,
    after: bigint,
    { oldest, latest }: { oldest: number; latest: number },
    urgency: Urgency,
  ): Promise<Page> {
    const isAtTip = latest - ledgerOf(after) <= TIP_LEDGERS;
    const listed = await readEvents(this.provider, {
      filters: filtersFor(wallets, isAtTip),
      after,
      oldest,
      urgency,
      limit: isAtTip ? TIP_PAGE_LIMIT : undefined,
      unit: "ledger",
    });
    const page = await this.#withClassicEvents(listed, after, isAtTip, urgency);
    const all = this.#operationsIn(page.records, wallets);
    const lastTaken = all[OPERATIONS_A_PAGE];
    const through = lastTaken ? ledgerEnd(ledgerOf(lastTaken.position)) : page.through;
    if (this.#envelopes.size > REMEMBERED_ENVELOPES) this.#envelopes.clear();
    const limit = pLimit(ENVELOPES_AT_ONCE);
    const records = await limit
      .map(
        all.filter(({ position }) => position <= through),
        async ({ position, wallet, txHash, transfers }) => ({
          position,
          wallet,
          raw: asPaymentRecord(transfers, position, await this.#envelope(txHash, urgency)),
        }),
      )
      .finally(() => limit.clearQueue());
    return {
      ...page,
      records: records.filter(({ raw }) => raw),
      through,
      hasMore: page.hasMore || through < page.through,
    };
  }

  /** Cuts a page short of any ledger that may lack classic events. */
  async #withClassicEvents(page: Page, after: bigint, hasFees: boolean, urgency: Urgency): Promise<Page> {
    if (page.through <= after) return page;
    this.coverage.noteEvents(page.records.map(({ raw }) => raw));
    const [from, to] = [ledgerOf(after + 1n), ledgerOf(page.through)];
    // Fees come first in a ledger, so a page that starts inside one lacks them.
    const scanned = hasFees && after === ledgerEnd(from - 1) ? to : 0;
    const checked = await this.coverage.check(from, to, scanned, urgency);
    if (checked.through === to) return page;
    if (checked.through >= from) {
      const through = ledgerEnd(checked.through);
      const records = page.records.filter(({ position }) => position <= through);
      return { ...page, records, through, hasMore: true };
    }
    const firstHeld = checked.unreadableThrough && checked.unreadableThrough + 1;
    return { ...page, records: [], through: after, hasMore: firstHeld !== undefined, firstHeld };
  }

  #operationsIn(events: SourceRecord[], wallets: ReadonlySet<string>): Operation[] {
    const operations = new Map<string, Operation>();
    for (const { position, raw, after } of events) {
      const transfer = transferIn(raw, wallets, this.passphrase);
      if (!transfer) continue;
      if (after !== undefined) throw new ProviderError(this.provider, "sent a transfer without an id");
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

  #envelope(hash: string, urgency: Urgency): Promise<Envelope | Error> {
    const known = this.#envelopes.get(hash);
    if (known) return known;
    const asked = this.#fetchEnvelope(hash, urgency);
    this.#envelopes.set(hash, asked);
    const forget = (): boolean => this.#envelopes.delete(hash);
    asked.then((envelope) => envelope instanceof Error && forget(), forget);
    return asked;
  }

  async #fetchEnvelope(hash: string, urgency: Urgency): Promise<Envelope | Error> {
    if (!TX_HASH.test(hash)) return new Error("its transaction's hash cannot be read");
    for (let tries = 1; tries <= ENVELOPE_TRIES; tries++) {
      const { status, envelopeXdr } = await callRpc(this.provider, "getTransaction", { hash }, urgency);
      if (status === "SUCCESS") {
        try {
          return readEnvelope(
            xdr.TransactionEnvelope.fromXdr(Buffer.from(String(envelopeXdr), "base64")),
            this.passphrase,
          );
        } catch (error) {
          return new Error(`its transaction's envelope cannot be decoded: ${(error as Error).message}`);
        }
      }
      // A backend that is behind the one that listed the event does not know the transaction yet.
      await pause(backoffMs(tries, 1000) / 5);
    }
    throw new ProviderError(
      this.provider,
      `lists a transfer in ${hash.slice(0, 64)}, but not that transaction`,
    );
  }
}
