import { type Fields, isFields } from "../streams/unreadable.ts";
import { type Provider, ProviderError } from "./provider.ts";

/** A refusal that came under HTTP 200. It never means "no events". */
export class RpcError extends ProviderError {
  /** The ledgers that the answering backend holds, if it refused a start outside them. */
  readonly held?: { oldest: number; latest: number };

  constructor(provider: Provider, method: string, message: string) {
    super(provider, `refused ${method}: ${JSON.stringify(message.slice(0, 200))}`);
    const [, oldest, latest] = /within the ledger range: (\d+) - (\d+)/.exec(message) ?? [];
    if (oldest) this.held = { oldest: Number(oldest), latest: Number(latest) };
  }
}

export async function callRpc(provider: Provider, method: string, params?: object): Promise<Fields> {
  const { body } = await provider.post({ jsonrpc: "2.0", id: 1, method, params });
  if (isFields(body) && isFields(body.result)) return body.result;
  if (isFields(body) && isFields(body.error))
    throw new RpcError(provider, method, String(body.error.message));
  throw new ProviderError(provider, "does not answer as RPC does");
}
