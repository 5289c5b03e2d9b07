import { nativeToScVal, xdr } from "@stellar/stellar-sdk/base";
import pLimit from "p-limit";
import { backoffMs, pause } from "../../runtime/loop.ts";
import { ledgerEnd, ledgerOf } from "../../stellar/toid.ts";
import type { Urgency } from "../budget.ts";
import { type Provider, ProviderError } from "../provider.ts";
import type { Page, SourceRecord } from "../source.ts";
import { callRpc } from "./client.ts";
import { type Envelope, readEnvelope } from "./envelope.ts";
import { readEvents } from "./events.ts";
import { asPaymentRecord, type Transfer, transferIn } from "./transfers.ts";

const ENVELOPES_AT_ONCE = 8;
const ENVELOPE_TRIES = 5;
/** Each operation costs a request, so a page is cut at the first ledger's end after this many. */
const OPERATIONS_A_PAGE = 200;
const REMEMBERED_ENVELOPES = 5000;

export const topicOf = (value: string, type: "symbol" | "address"): string =>
  nativeToScVal(value, { type }).toXdr("base64");

/** Burns name no receiver, so asking for them brings the whole network's. */
function filtersFor(wallets: ReadonlySet<string>, withBurns: boolean): object[] {
  const receiver = wallets.size === 1 ? topicOf([...wallets].join(), "address") : "*";
  const topics = [
    [topicOf("transfer", "symbol"), "*", receiver, "*"],
    [topicOf("mint", "symbol"), receiver, "*"],
    ...(withBurns ? [[topicOf("burn", "symbol"), "*", "*"]] : []),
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
  ) {}

  async read(
    wallets: ReadonlySet<string>,
    after: bigint,
    oldest: number,
    urgency: Urgency,
    withBurns: boolean,
  ): Promise<Page> {
    const page = await readEvents(this.provider, {
      filters: filtersFor(wallets, withBurns),
      after,
      oldest,
      urgency,
      unit: "ledger",
    });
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

  #operationsIn(events: SourceRecord[], wallets: ReadonlySet<string>): Operation[] {
    const operations = new Map<string, Operation>();
    for (const { position, raw, after } of events) {
      const transfer = transferIn(raw, wallets, this.passphrase);
      if (!transfer) continue;
      if (after !== undefined) throw new ProviderError(this.provider, "sent a transfer without an id");
      const key = `${position} ${transfer.to}`;
      const operation = operations.get(key) ?? {
        position,
        wallet: transfer.to,
        txHash: String(transfer.event.txHash),
        transfers: [],
      };
      operation.transfers.push(transfer);
      operations.set(key, operation);
    }
    return [...operations.values()];
  }

  #envelope(hash: string, urgency: Urgency): Promise<Envelope | Error> {
    const known = this.#envelopes.get(hash);
    if (known) return known;
    const asked = this.#fetchEnvelope(hash, urgency);
    this.#envelopes.set(hash, asked);
    asked.catch(() => this.#envelopes.delete(hash));
    return asked;
  }

  async #fetchEnvelope(hash: string, urgency: Urgency): Promise<Envelope | Error> {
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
