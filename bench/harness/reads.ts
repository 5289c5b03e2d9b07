import { muxedAddress } from "../../libs/domain/stellar/address.ts";
import type { Cast } from "./filled.ts";
import type { Rig } from "./rig.ts";

/** A path for each sample, so that no answer is simply in a cache. */
export async function reads(
  rig: Rig,
  { wallets, people, creators, contract }: Cast,
): Promise<Record<string, (sample: number) => string>> {
  const rows =
    await rig.sql(`select replace(id::text, '-', '') as id, tx_hash, operation_id, amount_stroops, customer_ref, muxed_id, memo, stream_id
    from deposits tablesample system (2) limit 20000`);
  const endpoints = (await rig.sql("select id from endpoints order by id")).map(({ id }) => id);
  const [credited, held] = [rows.filter(({ customer_ref }) => customer_ref), rows.filter(({ memo }) => memo)];
  const one = <Item>(items: Item[], sample: number): Item => items[(sample * 7919) % items.length] as Item;
  /** Every other sample is the busiest there is. */
  const mixed = (items: string[], sample: number): string => one(items, sample % 2 === 0 ? 0 : sample);
  const search = (text: unknown): string => `/v1/search?q=${encodeURIComponent(String(text))}`;
  const dateAgo = (days: number): string =>
    new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
  const dayOf = (sample: number): string => `since=${dateAgo(sample + 1)}&until=${dateAgo(sample)}`;
  const market = `/v1/contracts/${contract}`;
  return {
    deposits: () => "/v1/deposits",
    "deposits, a page of 200": () => "/v1/deposits?limit=200",
    "deposits, a late page": (n) =>
      `/v1/deposits?cursor=${Buffer.from(`1 ${one(rows, n).operation_id} 1 0 ${one(rows, n).id}`).toString("base64url")}`,
    "deposits by wallet": (n) => `/v1/deposits?wallet=${mixed(wallets, n)}`,
    "deposits by customer": (n) => `/v1/deposits?customer_ref=${one(credited, n).customer_ref}`,
    "deposits by transaction": (n) => `/v1/deposits?tx_hash=${one(rows, n).tx_hash}`,
    "deposits by sender": (n) => `/v1/deposits?from=${mixed(people, n)}`,
    "deposits by status": (n) => `/v1/deposits?status=${one(["pending", "confirmed", "reversed"], n)}`,
    "deposits by reason": (n) => `/v1/deposits?quarantine_reason=${one(["no_memo", "self_payment"], n)}`,
    "deposits by wallet and reason": (n) =>
      `/v1/deposits?wallet=${mixed(wallets, n)}&quarantine_reason=no_memo`,
    "deposits by wallet and sender": (n) =>
      `/v1/deposits?wallet=${mixed(wallets, n)}&from=${mixed(people, n >> 1)}`,
    "deposits, unattributed": () => "/v1/deposits?attributed=false",
    "one deposit": (n) => `/v1/deposits/${one(rows, n).id}`,
    "a deposit's story": (n) => `/v1/deposits/${one(rows, n).id}/story`,
    quarantine: (n) => `/v1/quarantine${n % 2 ? `?wallet=${one(wallets, n)}` : ""}`,
    "search by hash": (n) => search(one(rows, n).tx_hash),
    "search by sender": (n) => search(mixed(people, n)),
    "search by M address": (n) =>
      search(
        muxedAddress(
          one(wallets, 0),
          BigInt(
            one(
              credited.filter(({ stream_id }) => stream_id === 1),
              n,
            ).muxed_id,
          ),
        ),
      ),
    "search by memo": (n) => search(one(held, n).memo),
    "search by number": (n) => search(n % 2 ? one(credited, n).muxed_id : 100),
    "search by TOID": (n) => search(one(rows, n).operation_id),
    events: () => "/v1/events",
    wallets: () => "/v1/wallets",
    "one wallet": (n) => `/v1/wallets/${one(wallets, n)}`,
    addresses: (n) => `/v1/wallets/${mixed(wallets, n)}/addresses`,
    webhooks: () => "/v1/webhooks",
    attempts: (n) => `/v1/webhooks/${mixed(endpoints, n)}/attempts`,
    "dead letters": () => "/v1/dead-letters",
    audit: () => "/v1/audit",
    "contract events by topic": (n) => `${market}/events?topic=${one(["buy", "other"], n)}`,
    "contract events by two topics": (n) => `${market}/events?topic=buy&topic_2=${one(people, n)}`,
    "activity by creator": (n) => `${market}/activity?creator=${mixed(creators, n)}`,
    "activity by actor": (n) => `${market}/activity?actor=${one(people, n)}`,
    "activity by creator and type": (n) =>
      `${market}/activity?creator=${mixed(creators, n)}&type=${one(["KEY_BOUGHT", "KEY_SOLD", "KEY_SOLD"], n)}`,
    creators: () => `${market}/creators`,
    "one creator": (n) => `${market}/creators/${mixed(creators, n)}`,
    holders: (n) => `${market}/creators/${mixed(creators, n)}/holders`,
    prices: (n) => `${market}/creators/${mixed(creators, n)}/prices`,
    holdings: (n) => `${market}/holdings/${one(people, n)}`,
    "one webhook": (n) => `/v1/webhooks/${one(endpoints, n)}`,
    contracts: () => "/v1/contracts",
    "one contract": () => market,
    tokens: () => "/v1/tokens",
    "totals of a day": (n) => `/v1/deposits/totals?${dayOf(n)}`,
    "export of a small wallet's day": (n) =>
      `/v1/deposits/export?wallet=${wallets[1 + n]}&${dayOf(n)}&allow_incomplete=true`,
    "export of a small wallet's addresses": (n) => `/v1/wallets/${wallets[1 + n]}/addresses/export`,
    "OpenAPI document": () => "/openapi.json",
    "Bull Board's queues": () => "/queues/api/queues",
    liveness: () => "/health",
    readiness: () => "/health/ready",
    "indexer health": () => "/health/indexer",
    metrics: () => "/metrics",
    "console: overview": () => "/",
    "console: deposits": () => "/deposits",
    "console: search": (n) => `/deposits?q=${mixed(people, n)}`,
    "console: a deposit": (n) => `/deposits/${one(rows, n).id}`,
    "console: quarantine": () => "/quarantine",
    "console: endpoints": () => "/endpoints",
    "console: an endpoint": (n) => `/endpoints/${mixed(endpoints, n)}`,
    "console: dead letters": () => "/dead-letters",
    "console: streams": () => "/streams",
    "console: contracts": () => "/contracts",
    "console: a contract": () => `/contracts/${contract}`,
    "console: a creator": (n) => `/contracts/${contract}/creators/${mixed(creators, n)}`,
    "console: export": () => "/export",
  };
}
