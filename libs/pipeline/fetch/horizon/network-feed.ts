import { max } from "../../../domain/ranges/spans.ts";
import { ledgerEnd, ledgerOf } from "../../../domain/stellar/toid.ts";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import type { SourceRecord } from "../../../platform/queues/jobs.ts";
import type { Urgency } from "../client/budget.ts";
import { type Provider, ProviderError } from "../client/provider.ts";
import type { Page } from "../client/source.ts";
import { complete, listPayments } from "./payments.ts";

/** Each stop wastes the part of a ledger that was read, so a catch-up goes this many pages at a time. */
const PAGES_AT_A_TIME = 10;

/** Every watched wallet that a record names. One that is not understood is then still its wallet's dead letter. */
function walletsIn(raw: unknown, wallets: ReadonlySet<string>): Set<string> {
  const changes = isFields(raw) && Array.isArray(raw.asset_balance_changes) ? raw.asset_balance_changes : [];
  const named = [raw, ...changes].filter(isFields).flatMap((fields) => Object.values(fields));
  return new Set(named.filter((value): value is string => typeof value === "string" && wallets.has(value)));
}

/** Horizon ingests a ledger at once, so a backend that lists any of its records has all of them. */
export async function readNetworkFeed(
  provider: Provider,
  wallets: ReadonlySet<string>,
  after: bigint,
  urgency: Urgency,
): Promise<Page> {
  const page: Page = { records: [], through: after, hasMore: true, isQuietAfter: false, isAnchored: false };
  const found: SourceRecord[] = [];
  for (
    let cursor = after, pages = 0;
    page.hasMore && (pages < PAGES_AT_A_TIME || page.through === after);
    pages++
  ) {
    const { records, isFull, isAnchored, hasLeftovers, isUnknown } = await listPayments(
      provider,
      "/payments",
      cursor,
      urgency,
    );
    if (isUnknown) throw new ProviderError(provider, "answered 404 for the network's payments");
    // This page came from a backend that lacks the ledger being read, so that ledger is not whole yet.
    if (pages > 0 && !isAnchored) break;
    for (const record of records) {
      for (const wallet of walletsIn(record.raw, wallets)) found.push({ ...record, wallet });
    }
    page.firstListed ??= records[0] && ledgerOf(records[0].position);
    cursor = records.at(-1)?.position ?? cursor;
    const isWhole = !isFull && !hasLeftovers;
    if (cursor > after) page.through = max(after, ledgerEnd(ledgerOf(cursor) - (isWhole ? 0 : 1)));
    page.hasMore = isFull;
    page.isQuietAfter = isWhole;
  }
  page.records = found.filter(({ position }) => position <= page.through);
  // A merge is completed for its receiver first, while it still has the XDR that gives its amount.
  const isMergeInto = ({ raw, wallet }: SourceRecord): number => Number(isFields(raw) && raw.into === wallet);
  for (const record of page.records.toSorted((a, b) => isMergeInto(b) - isMergeInto(a)))
    await complete(provider, record, record.wallet ?? "", urgency);
  return page;
}
