import { Asset, xdr } from "@stellar/stellar-sdk/base";
import { parseEventId } from "../../stellar/event-id.ts";
import { ledgerOf } from "../../stellar/toid.ts";
import { isFields } from "../../streams/unreadable.ts";
import type { Provider } from "../provider.ts";
import { callRpc } from "./client.ts";
import { topicOf } from "./wallet-reader.ts";

export function transactionsIn(metadataXdr: unknown): number {
  try {
    return xdr.LedgerCloseMeta.fromXdr(Buffer.from(String(metadataXdr), "base64")).value.txProcessing.length;
  } catch {
    return 0;
  }
}

/**
 * A provider without classic events answers as if no one were ever paid. Every transaction pays a
 * fee, and fee events come with the classic ones, so they are the sign.
 */
export class ClassicProbe {
  emitsClassicEvents = false;
  #searchedThrough = 0;

  constructor(
    private readonly provider: Provider,
    private readonly passphrase: string,
  ) {}

  async check({ oldest, latest }: { oldest: number; latest: number }, isThorough: boolean): Promise<void> {
    if (!isThorough && (this.emitsClassicEvents || latest === this.#searchedThrough)) return;
    const unsearched = Math.max(oldest, this.#searchedThrough + 1);
    if (await this.#hasFee(latest, latest)) this.emitsClassicEvents = true;
    else if (await this.#isBusy(latest)) this.emitsClassicEvents = false;
    // An idle ledger says nothing either way, so the past decides.
    else if (!this.emitsClassicEvents && unsearched < latest)
      this.emitsClassicEvents = await this.#hasFee(unsearched, latest);
    this.#searchedThrough = latest;
  }

  async #hasFee(startLedger: number, through: number): Promise<boolean> {
    const filters = [
      {
        type: "contract",
        contractIds: [Asset.native().contractId(this.passphrase)],
        topics: [[topicOf("fee", "symbol"), "*"]],
      },
    ];
    const { events, cursor } = await callRpc(this.provider, "getEvents", {
      startLedger,
      filters,
      pagination: { limit: 1 },
    });
    if (Array.isArray(events) && events.length > 0) return true;
    const scanned = ledgerOf((parseEventId(cursor)?.position ?? 1n) - 1n);
    return scanned >= startLedger && scanned < through && this.#hasFee(scanned + 1, through);
  }

  async #isBusy(ledger: number): Promise<boolean> {
    const { ledgers } = await callRpc(this.provider, "getLedgers", {
      startLedger: ledger,
      pagination: { limit: 1 },
    });
    return Array.isArray(ledgers) && isFields(ledgers[0]) && transactionsIn(ledgers[0].metadataXdr) > 0;
  }
}
