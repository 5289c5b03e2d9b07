import { request } from "undici";

interface EventPage {
  events: { ledger: number; ledgerClosedAt: string; topic: string[]; value: string }[];
  cursor: string;
}

/** A contract's events, one page after another. */
export async function* eventPages({
  rpcUrl,
  contract,
  startLedger,
}: {
  rpcUrl: string;
  contract: string;
  startLedger: number;
}): AsyncGenerator<EventPage> {
  for (let cursor: string | undefined; ; ) {
    const params = {
      filters: [{ type: "contract", contractIds: [contract] }],
      startLedger: cursor ? undefined : startLedger,
      pagination: { cursor, limit: 1000 },
    };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "getEvents", params });
    const { result } = (await (await request(rpcUrl, { method: "POST", body })).body.json()) as {
      result: EventPage;
    };
    if (result.events.length === 0) return;
    yield result;
    cursor = result.cursor;
  }
}
