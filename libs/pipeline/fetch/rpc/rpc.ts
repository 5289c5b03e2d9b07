import { xdr } from "@stellar/stellar-sdk/base";
import { z } from "zod";
import type { StreamKind } from "../../../domain/ranges/kind.ts";
import { isFields } from "../../../domain/stellar/unreadable.ts";
import { type ProviderClient, ProviderError, requireNetwork } from "../client/provider-client.ts";
import {
  type Head,
  type LedgerHeader,
  type Page,
  type Query,
  type Source,
  sourceRecord,
} from "../client/source.ts";
import { ClassicCoverage } from "./classic-coverage.ts";
import { ClassicProbe } from "./classic-probe.ts";
import { callRpc, notHeld } from "./client.ts";
import { readEvents } from "./events.ts";
import { WalletReader } from "./wallet-reader.ts";

const healthSchema = z.object({ oldestLedger: z.int().min(0), latestLedger: z.int().min(1) });
const ledgersSchema = z.object({
  ledgers: z.array(
    z.object({
      hash: z.hex().length(64),
      sequence: z.int(),
      ledgerCloseTime: z.coerce.number(),
      headerXdr: z.string().optional(),
    }),
  ),
});
const transactionSchema = z.union([
  z.object({ status: z.literal("NOT_FOUND") }),
  z.object({ status: z.enum(["SUCCESS", "FAILED"]), ledger: z.int() }),
]);

/** Keeps what cannot be worked out from the id, the stream or the XDR. */
function slim(event: unknown): unknown {
  if (!isFields(event)) return event;
  const { id, txHash, ledgerClosedAt, topic, value } = event;
  return { id, txHash, ledgerClosedAt, topic, value };
}

function previousHashIn(headerXdr = ""): string | undefined {
  try {
    return Buffer.from(
      xdr.LedgerHeaderHistoryEntry.fromXdr(headerXdr, "base64").header.previousLedgerHash.value,
    ).toString("hex");
  } catch {
    return undefined;
  }
}

export class Rpc implements Source {
  /** A ledger comes with all of its metadata. */
  readonly probesByLedger = false;
  readonly showsBurns = true;
  readonly #coverage: ClassicCoverage;
  readonly #classic: ClassicProbe;
  readonly #wallets: WalletReader;
  #latest = 0;

  constructor(
    readonly client: ProviderClient,
    private readonly passphrase: string,
  ) {
    this.#coverage = new ClassicCoverage(client, passphrase);
    this.#classic = new ClassicProbe(this.#coverage);
    this.#wallets = new WalletReader(client, passphrase, this.#coverage);
  }

  serves(): boolean {
    return true;
  }

  objection(kind: StreamKind): string | undefined {
    if (kind === "contract" || this.#classic.emitsClassicEvents) return undefined;
    return `${this.client.name} shows no classic events, so it is refused for deposits. It needs EMIT_CLASSIC_EVENTS=true`;
  }

  async head(isThorough: boolean): Promise<Head> {
    if (isThorough)
      requireNetwork(this.client, (await callRpc(this.client, "getNetwork")).passphrase, this.passphrase);
    const { oldestLedger: oldest, latestLedger: latest } = await this.#ask(
      "getHealth",
      undefined,
      healthSchema,
    );
    this.#latest = latest;
    this.#coverage.expire();
    await this.#classic.check({ oldest, latest }, isThorough).catch(notHeld);
    // getHealth gives no close time, but it fails once the newest ledger is half a minute old.
    return { oldest, latest, latestClosedAt: new Date(this.client.clock.now()), behindBy: 0 };
  }

  async ledger(sequence: number): Promise<LedgerHeader | undefined> {
    const page = await this.#ask(
      "getLedgers",
      { startLedger: sequence, pagination: { limit: 1 } },
      ledgersSchema,
    ).catch(notHeld);
    this.#coverage.noteLedgers(page?.ledgers ?? []);
    const ledger = page?.ledgers.find((listed) => listed.sequence === sequence);
    return (
      ledger && {
        sequence,
        hash: ledger.hash,
        previousHash: previousHashIn(ledger.headerXdr),
        closedAt: new Date(ledger.ledgerCloseTime * 1000),
      }
    );
  }

  async transaction(hash: string): Promise<{ successful: boolean; ledger: number } | undefined> {
    const found = await this.#ask("getTransaction", { hash }, transactionSchema);
    return found.status === "NOT_FOUND"
      ? undefined
      : { successful: found.status === "SUCCESS", ledger: found.ledger };
  }

  async read(query: Query): Promise<Page> {
    if (query.kind === "wallet") return this.#wallets.read(query, this.#latest);
    const [address = ""] = query.addresses;
    const filters = [{ type: "contract", contractIds: [address] }];
    const { events, ...page } = await readEvents(this.client, { ...query, filters, unit: "operation" });
    const own = events.filter(({ raw }) => !isFields(raw) || (raw.contractId ?? address) === address);
    return {
      ...page,
      records: own.map((event) => sourceRecord(address, { ...event, raw: slim(event.raw) })),
    };
  }

  async #ask<Schema extends z.ZodType>(
    method: string,
    params: object | undefined,
    schema: Schema,
  ): Promise<z.output<Schema>> {
    const answer = schema.safeParse(await callRpc(this.client, method, params));
    if (!answer.success) throw new ProviderError(this.client, `does not answer ${method} as RPC does`);
    return answer.data;
  }
}
