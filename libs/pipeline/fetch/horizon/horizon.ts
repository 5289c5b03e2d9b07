import { z } from "zod";
import type { StreamKind } from "../../../domain/ranges/kind.ts";
import { isOperation, ledgerOf } from "../../../domain/stellar/toid.ts";
import type { Urgency } from "../client/budget.ts";
import { type Provider, ProviderError, requireNetwork } from "../client/provider.ts";
import type { Head, LedgerHeader, Page, Source } from "../client/source.ts";
import { readNetworkFeed } from "./network-feed.ts";
import { complete, listPayments } from "./payments.ts";

const rootSchema = z.object({
  network_passphrase: z.string(),
  history_elder_ledger: z.int().min(0),
  history_latest_ledger: z.int().min(1),
  history_latest_ledger_closed_at: z.coerce.date(),
  core_latest_ledger: z.int().default(0),
});
const ledgerSchema = z.object({
  hash: z.hex().length(64),
  prev_hash: z.string().optional(),
  closed_at: z.coerce.date(),
});
const transactionSchema = z.object({ successful: z.boolean(), ledger: z.int() });

export class Horizon implements Source {
  /** The root is refreshed only once a second. */
  readonly probesByLedger = true;
  readonly showsBurns = false;

  constructor(
    readonly provider: Provider,
    private readonly passphrase: string,
  ) {}

  serves(kind: StreamKind): boolean {
    return kind === "wallet";
  }

  objection(): undefined {}

  async head(): Promise<Head> {
    const root = await this.#resource("/", rootSchema);
    if (!root) throw new ProviderError(this.provider, "answered 404 for its root");
    requireNetwork(this.provider, root.network_passphrase, this.passphrase);
    return {
      oldest: root.history_elder_ledger,
      latest: root.history_latest_ledger,
      latestClosedAt: root.history_latest_ledger_closed_at,
      behindBy: Math.max(0, root.core_latest_ledger - root.history_latest_ledger),
    };
  }

  async ledger(sequence: number): Promise<LedgerHeader | undefined> {
    const ledger = await this.#resource(`/ledgers/${sequence}`, ledgerSchema);
    return (
      ledger && { sequence, hash: ledger.hash, previousHash: ledger.prev_hash, closedAt: ledger.closed_at }
    );
  }

  transaction(hash: string): Promise<{ successful: boolean; ledger: number } | undefined> {
    return this.#resource(`/transactions/${hash}`, transactionSchema);
  }

  async read({ address }: { address: string }, after: bigint, urgency: Urgency): Promise<Page> {
    const { records, isFull, isAnchored, hasLeftovers, isUnknown } = await listPayments(
      this.provider,
      `/accounts/${address}/payments`,
      after,
      urgency,
    );
    for (const record of records) await complete(this.provider, record, address, urgency);
    return {
      records,
      through: records.at(-1)?.position ?? after,
      hasMore: isFull,
      isQuietAfter: !isFull && !hasLeftovers && !(isUnknown && isOperation(after)),
      isAnchored,
      firstListed: records[0] && ledgerOf(records[0].position),
      isUnknown,
    };
  }

  readWallets(wallets: ReadonlySet<string>, after: bigint, urgency: Urgency): Promise<Page> {
    return readNetworkFeed(this.provider, wallets, after, urgency);
  }

  async #resource<Schema extends z.ZodType>(
    path: string,
    schema: Schema,
  ): Promise<z.output<Schema> | undefined> {
    const body = await this.provider.get(path);
    const { data, success } = schema.safeParse(body);
    if (!success && body !== undefined)
      throw new ProviderError(this.provider, "does not answer as Horizon does");
    return data;
  }
}
