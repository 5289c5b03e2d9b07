import { z } from "zod";
import { backoffMs, pause } from "../runtime/loop.ts";
import { isOperation, operationIndexOf, parseToid } from "../stellar/toid.ts";
import { type Fields, isFields } from "../streams/unreadable.ts";
import { mergeAmountInEffects, mergeAmountInResult, recordsOf, slim } from "./horizon-records.ts";
import { placeRecords, withinSizeLimit } from "./paging.ts";
import { type Provider, ProviderError, requireNetwork } from "./provider.ts";
import type { Head, Page, Source, StreamKind } from "./source.ts";

const PAGE_LIMIT = 200;
const EFFECTS_TRIES = 5;

const rootSchema = z.object({
  network_passphrase: z.string(),
  history_elder_ledger: z.int().min(0),
  history_latest_ledger: z.int().min(1),
  history_latest_ledger_closed_at: z.coerce.date(),
  core_latest_ledger: z.int().default(0),
});

export class Horizon implements Source {
  constructor(
    readonly provider: Provider,
    private readonly passphrase: string,
  ) {}

  serves(kind: StreamKind): boolean {
    return kind === "wallet";
  }

  async head(): Promise<Head> {
    const { data: root } = rootSchema.safeParse((await this.provider.get("/")).body);
    if (!root) throw new ProviderError(this.provider, "does not answer as Horizon does");
    requireNetwork(this.provider, root.network_passphrase, this.passphrase);
    return {
      oldest: root.history_elder_ledger,
      latest: root.history_latest_ledger,
      latestClosedAt: root.history_latest_ledger_closed_at,
      behindBy: Math.max(0, root.core_latest_ledger - root.history_latest_ledger),
    };
  }

  async read(address: string, after: bigint): Promise<Page> {
    // Asking for the last record again costs one row, and proves that this backend has not pruned past it.
    const cursor = isOperation(after) ? after - 1n : after;
    const { listed, isFull } = await this.#list(`/accounts/${address}/payments`, cursor);
    const placed = placeRecords(
      this.provider,
      listed,
      (record) => parseToid(record.paging_token) ?? parseToid(record.id),
    );
    const records = placed.filter(({ position }) => position > after);
    if (isFull && records.length === 0) throw new ProviderError(this.provider, "repeated an earlier page");
    for (const { raw, position } of records) {
      if (
        isFields(raw) &&
        raw.type === "account_merge" &&
        raw.into === address &&
        raw.transaction_successful
      ) {
        raw.amount = await this.#mergeAmount(raw, position);
      }
      slim(raw);
    }
    const through = records.at(-1)?.position ?? after;
    return {
      records,
      through,
      hasMore: isFull,
      // Records that are left without a position are read again, until a later one takes them along.
      isQuietAfter: !isFull && placed.length === listed.length,
      isAnchored: records.length < placed.length,
    };
  }

  #list(path: string, cursor: bigint): Promise<{ listed: unknown[]; isFull: boolean }> {
    return withinSizeLimit(PAGE_LIMIT, async (limit) => {
      const query = { cursor: String(cursor), limit: String(limit), order: "asc", join: "transactions" };
      const { status, body } = await this.provider.get(path, query);
      // An account that is not funded yet has no history.
      const listed = status === 404 ? [] : recordsOf(body);
      if (!listed) throw new ProviderError(this.provider, "sent a page without records");
      return { listed, isFull: listed.length >= limit };
    });
  }

  async #mergeAmount(record: Fields, position: bigint): Promise<string | undefined> {
    let amount = mergeAmountInResult(record, operationIndexOf(position));
    for (let tries = 0; amount === undefined && tries < EFFECTS_TRIES; tries++) {
      if (tries > 0) await pause(backoffMs(tries, 2000));
      amount = mergeAmountInEffects(
        (await this.provider.get(`/operations/${position}/effects`)).body,
        record.into,
      );
    }
    return amount;
  }
}
