import { max, min } from "../../../domain/ranges/spans.ts";
import { ledgerEnd, ledgerOf } from "../../../domain/stellar/toid.ts";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import { type ProviderClient, ProviderError } from "../client/provider-client.ts";
import type { Page, Query } from "../client/source.ts";
import { decodePayments, listPayments } from "./payments.ts";

/** Each stop wastes the part of a ledger that was read, and rewrites every wallet's row. */
const PAGES_AT_A_TIME = 25;

/** Every watched wallet that a record names. One that is not understood is then still its wallet's dead letter. */
function walletsIn(raw: unknown, wallets: ReadonlySet<string>): Set<string> {
  const changes = isFields(raw) && Array.isArray(raw.asset_balance_changes) ? raw.asset_balance_changes : [];
  const named = new Set<string>();
  for (const fields of [raw, ...changes].filter(isFields)) {
    for (const name in fields) {
      const value = fields[name];
      // An asset's issuer is no party, and its own page would not list the record.
      if (typeof value === "string" && wallets.has(value) && !name.endsWith("asset_issuer")) named.add(value);
    }
  }
  return named;
}

/** Horizon ingests a ledger at once, so a backend that lists any of its records has all of them. */
export async function readNetworkPayments(
  client: ProviderClient,
  { addresses, after, through, urgency }: Query,
): Promise<Page> {
  const page: Page = { records: [], through: after, hasMore: true, isQuietAfter: false, isAnchored: false };
  const wantsMore = (pages: number): boolean =>
    page.hasMore && page.through < through && (pages < PAGES_AT_A_TIME || page.through === after);
  for (let cursor = after, pages = 0; wantsMore(pages); pages++) {
    const { records, isFull, isAnchored, hasLeftovers, isUnknown } = await listPayments(
      client,
      "/payments",
      cursor,
      urgency,
    );
    if (isUnknown) throw new ProviderError(client, "answered 404 for the network's payments");
    // This page came from a backend that lacks the ledger being read, so that ledger is not whole yet.
    if (pages > 0 && !isAnchored) break;
    page.records.push(
      ...(await decodePayments(client, records, (raw) => walletsIn(raw, addresses), urgency)),
    );
    page.firstListed ??= records[0] && ledgerOf(records[0].position);
    cursor = records.at(-1)?.position ?? cursor;
    const isWhole = !isFull && !hasLeftovers;
    if (cursor > after) page.through = max(after, ledgerEnd(ledgerOf(cursor) - (isWhole ? 0 : 1)));
    page.hasMore = isFull;
    page.isQuietAfter = isWhole;
  }
  page.records = page.records.filter(({ position }) => position <= min(page.through, through));
  return page;
}
