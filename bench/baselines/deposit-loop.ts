// The seed's ingest: for each record, look up the customer, insert the row, and save the cursor.
import { createHmac } from "node:crypto";
import pg from "pg";
import { request } from "undici";
import { baselineInput, timeBaseline } from "../harness/baseline.ts";

export interface DepositLoopInput {
  databaseUrl: string;
  horizonUrl: string;
  wallet: string;
  cursor: string;
  /** Where to send each deposit inline, as the seed does. */
  webhookUrl?: string;
}

interface Payment {
  id: string;
  from: string;
  to: string;
  amount: string;
  asset_code?: string;
  asset_issuer?: string;
  to_muxed_id?: string;
  transaction_hash: string;
  transaction_successful: boolean;
  transaction: { memo?: string; ledger: number };
}

const { databaseUrl, horizonUrl, wallet, cursor: start, webhookUrl } = baselineInput<DepositLoopInput>();
const db = new pg.Client(databaseUrl);
await db.connect();
await db.query(`
  create table seed_transactions (
    id uuid primary key default gen_random_uuid(), wallet_id integer, address_id bigint, direction text,
    asset_code text, asset_issuer text, amount_stroops bigint, source_account text, destination_account text,
    stellar_tx_hash text, operation_index integer, horizon_op_id text, ledger bigint, memo_id bigint, status text,
    created_at timestamptz default now());
  create unique index on seed_transactions (horizon_op_id) where horizon_op_id is not null;
  create unique index on seed_transactions (stellar_tx_hash, operation_index) where stellar_tx_hash is not null;
  create table seed_cursor (wallet_id integer primary key, paging_token text, updated_at timestamptz)`);

async function record(payment: Payment): Promise<void> {
  const customerId = payment.to_muxed_id ?? payment.transaction.memo;
  const address = await db.query("select id from addresses where stream_id = 1 and muxed_id = $1", [
    customerId,
  ]);
  const inserted = await db.query(
    `insert into seed_transactions (wallet_id, address_id, direction, asset_code, asset_issuer, amount_stroops,
      source_account, destination_account, stellar_tx_hash, operation_index, horizon_op_id, ledger, memo_id, status)
    values (1, $1, 'deposit', $2, $3, $4, $5, $6, $7, 0, $8, $9, $10, 'confirmed') returning *`,
    [
      address.rows[0]?.id,
      payment.asset_code ?? "native",
      payment.asset_issuer,
      payment.amount.replace(".", ""),
      payment.from,
      payment.to,
      payment.transaction_hash,
      payment.id,
      payment.transaction.ledger,
      customerId,
    ],
  );
  if (!webhookUrl) return;
  const body = JSON.stringify({ event: "deposit.created", data: inserted.rows[0] });
  const headers = { "x-signature": createHmac("sha256", "secret").update(body).digest("hex") };
  await (await request(webhookUrl, { method: "POST", headers, body })).body.dump();
}

await timeBaseline(async () => {
  for (let cursor = start, count = 0; ; ) {
    const response = await request(
      `${horizonUrl}/accounts/${wallet}/payments?cursor=${cursor}&limit=200&order=asc&join=transactions`,
    );
    const { records } = ((await response.body.json()) as { _embedded: { records: Payment[] } })._embedded;
    if (records.length === 0) return count;
    for (const payment of records) {
      if (payment.transaction_successful && payment.to === wallet) await record(payment);
      cursor = payment.id;
      count++;
      await db.query(
        "insert into seed_cursor values (1, $1, now()) on conflict (wallet_id) do update set paging_token = $1, updated_at = now()",
        [cursor],
      );
    }
  }
});
await db.end();
