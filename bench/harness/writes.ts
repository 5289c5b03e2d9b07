import { Random } from "../../libs/dev/simulator/random.ts";
import { addDeadLetters, addGaps, type Cast, FIRST_GAP_LEDGER } from "./filled.ts";
import type { Rig } from "./rig.ts";

export type Write = [method: "POST" | "PATCH" | "DELETE", path: string, body?: object | string];

/** The routes that change something, in an order in which each sample finds what it needs. */
export async function writes(
  rig: Rig,
  { wallets: [wallet, ...smallWallets], receiverUrl }: Cast,
  samples: number,
): Promise<Record<string, (sample: number) => Write>> {
  const random = new Random(Date.now());
  const idsOf = async (query: string): Promise<string[]> =>
    (await rig.sql(`${query} limit ${2 * samples}`)).map(({ id }) => id);
  const held = await idsOf(
    "select replace(id::text, '-', '') as id from deposits where stream_id = 1 and quarantine_reason = 'no_memo'",
  );
  const recorded = await idsOf("select operation_id as id from deposits where credited");
  const endpoints = await idsOf("select id from endpoints where deleted_at is null order by id desc");
  const letters = await addDeadLetters(rig, samples);
  const added = Array.from({ length: samples }, () => ({
    account: random.account(),
    contract: random.contract(),
  }));
  await addGaps(rig, samples);
  const [note, start] = [{ note: "timed" }, { start_ledger: 2, paused: true }];
  const name = (sample: number): string => String(added[sample]?.account);
  return {
    "add a wallet": (n) => ["POST", "/v1/wallets", { account: added[n]?.account, ...start }],
    "change a wallet": (n) => ["PATCH", `/v1/wallets/${added[n]?.account}`, { numeric_text_memos: true }],
    "add a contract": (n) => ["POST", "/v1/contracts", { contract_id: added[n]?.contract, ...start }],
    "change a contract": (n) => ["PATCH", `/v1/contracts/${added[n]?.contract}`, { paused: true }],
    "add a customer": (n) => ["POST", `/v1/wallets/${wallet}/addresses`, { customer_ref: name(n) }],
    "import into a small wallet": (n) => [
      "POST",
      `/v1/wallets/${smallWallets[n]}/addresses/import`,
      `customer_ref\nimported-${name(n)}`,
    ],
    "dismiss a deposit": (n) => ["POST", `/v1/deposits/${held[n]}/dismiss`, { reason: "spam" }],
    "reopen a deposit": (n) => ["POST", `/v1/deposits/${held[n]}/reopen`, note],
    "assign a deposit": (n) => ["POST", `/v1/deposits/${held[n]}/assign`, { customer_ref: name(n) }],
    "credit as an exception": (n) => [
      "POST",
      `/v1/deposits/${held[samples + n]}/credit-unaccepted`,
      { customer_ref: name(n), asset: "native", ...note },
    ],
    "redeliver by TOID": (n) => ["POST", "/v1/redeliveries", { id: recorded[n] }],
    "dismiss a dead letter": (n) => ["POST", `/v1/dead-letters/${letters[n]}/dismiss`, note],
    "accept a gap": (n) => [
      "POST",
      "/v1/gaps/accept",
      { address: wallet, to_ledger: FIRST_GAP_LEDGER + n, ...note },
    ],
    "add a webhook": (n) => [
      "POST",
      "/v1/webhooks",
      { url: `${receiverUrl}/${n}`, events: ["endpoint.failing"] },
    ],
    "change a webhook": (n) => ["PATCH", `/v1/webhooks/${endpoints[n]}`, { url: receiverUrl }],
    "test a webhook": (n) => ["POST", `/v1/webhooks/${endpoints[n]}/test`],
    "enable a webhook": (n) => ["POST", `/v1/webhooks/${endpoints[n]}/enable`],
    "rotate a secret": (n) => ["POST", `/v1/webhooks/${endpoints[n]}/rotate-secret`, {}],
    "delete a webhook": (n) => ["DELETE", `/v1/webhooks/${endpoints[n]}`],
    "add a token": (n) => ["POST", "/v1/tokens", { name: name(n), role: "support" }],
    "revoke a token": (n) => ["DELETE", `/v1/tokens/${name(n)}`],
  };
}
