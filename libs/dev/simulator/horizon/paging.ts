import { ledgerEnd, ledgerOf, toid } from "../../../domain/stellar/toid.ts";
import { firstWhere } from "../chain-index.ts";
import type { View } from "../faults.ts";
import { badField, Problem } from "./problems.ts";

export interface PageQuery {
  cursor: bigint | undefined;
  order: "asc" | "desc";
  limit: number;
}

export function parsePageQuery({ searchParams }: URL, view: View): PageQuery {
  const order = searchParams.get("order") || "asc";
  if (order !== "asc" && order !== "desc") throw badField("order", "order: invalid value");
  const limit = Number(searchParams.get("limit") || 10);
  if (!Number.isInteger(limit) || limit < 1 || limit > 200) {
    throw badField("limit", "invalid limit: value must be between 1 and 200");
  }
  const text = searchParams.get("cursor");
  if (!text) return { cursor: undefined, order, limit };
  if (text === "now") return { cursor: ledgerEnd(view.tip), order, limit };
  if (!/^\d+$/.test(text) || BigInt(text) >= 2n ** 63n) throw badField("cursor", "cursor: invalid value");
  const cursor = BigInt(text);
  // Only descending pages admit to pruning. An ascending one skips ahead without a word.
  if (order === "desc" && ledgerOf(cursor) < view.elder) throw new Problem("before_history");
  return { cursor, order, limit };
}

export function selectPage<T>(
  sorted: readonly T[],
  idOf: (item: T) => bigint,
  { cursor, order, limit }: PageQuery,
  view: View,
  { repeated = 0, keep = () => true }: { repeated?: number; keep?: (item: T) => boolean } = {},
): T[] {
  const indexOf = (id: bigint): number => firstWhere(sorted, (item) => idOf(item) >= id);
  let start = indexOf(toid(view.elder, 0, 0));
  let end = indexOf(ledgerEnd(view.tip));
  if (cursor !== undefined && order === "asc") start = Math.max(start, indexOf(cursor + 1n) - repeated);
  if (cursor !== undefined && order === "desc") end = Math.min(end, indexOf(cursor) + repeated);

  const page: T[] = [];
  for (let offset = 0; offset < end - start && page.length < limit; offset++) {
    const item = sorted[order === "asc" ? start + offset : end - 1 - offset] as T;
    if (keep(item)) page.push(item);
  }
  return page;
}

/** The links come from `tokens` and not from the records, which a fault may have damaged. */
export function pageBody(url: URL, query: PageQuery, tokens: (bigint | string)[], records: object[]): object {
  const link = (cursor: bigint | string | undefined, order: string): { href: string } => {
    const target = new URL(url);
    target.searchParams.set("cursor", String(cursor ?? ""));
    target.searchParams.set("limit", String(query.limit));
    target.searchParams.set("order", order);
    target.searchParams.sort();
    return { href: target.href };
  };
  return {
    _links: {
      self: link(query.cursor, query.order),
      next: link(tokens.at(-1) ?? query.cursor, query.order),
      prev: link(tokens[0] ?? query.cursor, query.order === "asc" ? "desc" : "asc"),
    },
    _embedded: { records },
  };
}
