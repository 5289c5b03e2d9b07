import { type Fields, isFields } from "../../../domain/stellar/unreadable.ts";
import type { Urgency } from "../client/budget.ts";
import { type ProviderClient, ProviderError } from "../client/provider-client.ts";

/** RPC gives up on a request after ten seconds. */
const TOO_HEAVY = -32001;

/** A refusal that came under HTTP 200. It never means "no events". */
export class RpcError extends ProviderError {
  /** The ledgers that the answering backend holds, if it refused a start outside them. */
  readonly held?: { oldest: number; latest: number };
  readonly isOutOfRange: boolean;

  constructor(client: ProviderClient, method: string, error: Fields) {
    const message = String(error.message);
    const quoted = JSON.stringify(client.withoutKeys(message).slice(0, 200));
    super(client, `refused ${method}: ${quoted}`, error.code === TOO_HEAVY ? "timeout" : undefined);
    const [, oldest, latest] = /within the ledger range: (\d+) - (\d+)/.exec(message) ?? [];
    // A failed database read has the same code, so only the wording tells them apart.
    this.isOutOfRange = /ledger range|must be between|(oldest|latest) ledger/i.test(message);
    if (oldest) this.held = { oldest: Number(oldest), latest: Number(latest) };
  }
}

/** A backend that is behind or pruned refuses a ledger, where Horizon would answer 404. */
export function notHeld(error: unknown): undefined {
  if (error instanceof RpcError && error.isOutOfRange) return undefined;
  throw error;
}

export async function callRpc(
  client: ProviderClient,
  method: string,
  params?: object,
  urgency?: Urgency,
): Promise<Fields> {
  const body = await client.post({ jsonrpc: "2.0", id: 1, method, params }, urgency);
  if (isFields(body) && isFields(body.result)) return body.result;
  if (isFields(body) && isFields(body.error)) throw new RpcError(client, method, body.error);
  throw new ProviderError(client, "does not answer as RPC does");
}
