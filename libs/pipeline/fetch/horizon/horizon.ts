import { z } from "zod";
import type { StreamKind } from "../../../domain/ranges/kind.ts";
import { isOperation, ledgerOf } from "../../../domain/stellar/toid.ts";
import { type ProviderClient, ProviderError, requireNetwork } from "../client/provider-client.ts";
import type { Head, LedgerHeader, Page, Query, Source } from "../client/source.ts";
import { readNetworkPayments } from "./network-payments.ts";
import { decodePayments, listPayments } from "./payments.ts";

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
    readonly client: ProviderClient,
    private readonly passphrase: string,
  ) {}

  serves(kind: StreamKind): boolean {
    return kind === "wallet";
  }

  objection(): undefined {}

  async head(): Promise<Head> {
    const root = await this.#resource("/", rootSchema);
    if (!root) throw new ProviderError(this.client, "answered 404 for its root");
    requireNetwork(this.client, root.network_passphrase, this.passphrase);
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

  async read(query: Query): Promise<Page> {
    const { addresses, after, through, urgency, limit } = query;
    const [wallet = ""] = addresses;
    if (addresses.size > 1) return readNetworkPayments(this.client, query);
    const path = `/accounts/${wallet}/payments`;
    const {
      records: listed,
      isFull,
      isAnchored,
      hasLeftovers,
      isUnknown,
    } = await listPayments(this.client, path, after, urgency, limit);
    const wanted = listed.filter(({ position }) => position <= through);
    const records = await decodePayments(this.client, wanted, () => addresses, urgency);
    return {
      records,
      through: listed.at(-1)?.position ?? after,
      hasMore: isFull,
      isQuietAfter: !isFull && !hasLeftovers && !(isUnknown && isOperation(after)),
      isAnchored,
      firstListed: listed[0] && ledgerOf(listed[0].position),
      isUnknown,
    };
  }

  async #resource<Schema extends z.ZodType>(
    path: string,
    schema: Schema,
  ): Promise<z.output<Schema> | undefined> {
    const body = await this.client.get(path);
    const { data, success } = schema.safeParse(body);
    if (!success && body !== undefined)
      throw new ProviderError(this.client, "does not answer as Horizon does");
    return data;
  }
}
