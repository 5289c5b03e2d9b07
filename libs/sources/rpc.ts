import { z } from "zod";
import { isFields } from "../streams/unreadable.ts";
import { type Provider, ProviderError, requireNetwork } from "./provider.ts";
import { callRpc } from "./rpc-client.ts";
import { readEvents } from "./rpc-events.ts";
import type { Head, Page, Source, StreamKind } from "./source.ts";

const healthSchema = z.object({ oldestLedger: z.int().min(0), latestLedger: z.int().min(1) });

/** Keeps what cannot be worked out from the id, the stream or the XDR. */
function slim(event: unknown): unknown {
  if (!isFields(event)) return event;
  const { id, txHash, ledgerClosedAt, topic, value } = event;
  return { id, txHash, ledgerClosedAt, topic, value };
}

export class Rpc implements Source {
  #oldest = 0;

  constructor(
    readonly provider: Provider,
    private readonly passphrase: string,
  ) {}

  serves(kind: StreamKind): boolean {
    return kind === "contract";
  }

  async head(isThorough: boolean): Promise<Head> {
    if (isThorough)
      requireNetwork(this.provider, (await callRpc(this.provider, "getNetwork")).passphrase, this.passphrase);
    const { data: health } = healthSchema.safeParse(await callRpc(this.provider, "getHealth"));
    if (!health) throw new ProviderError(this.provider, "does not answer as RPC does");
    this.#oldest = health.oldestLedger;
    // getHealth gives no close time, but it fails once the newest ledger is half a minute old.
    return {
      oldest: health.oldestLedger,
      latest: health.latestLedger,
      latestClosedAt: new Date(),
      behindBy: 0,
    };
  }

  async read(address: string, after: bigint): Promise<Page> {
    const page = await readEvents(
      this.provider,
      [{ type: "contract", contractIds: [address] }],
      after,
      this.#oldest,
    );
    const isOwn = (raw: unknown): boolean => !isFields(raw) || (raw.contractId ?? address) === address;
    return {
      ...page,
      records: page.records
        .filter(({ raw }) => isOwn(raw))
        .map(({ position, raw }) => ({ position, raw: slim(raw) })),
    };
  }
}
