import { type Dispatcher, request } from "undici";
import { Chain, type Transaction } from "../../libs/dev/simulator/chain.ts";
import { type Provider, startProvider } from "../../libs/dev/simulator/provider.ts";
import { Random } from "../../libs/dev/simulator/random.ts";
import { ledgerEnd } from "../../libs/domain/stellar/toid.ts";
import { addWallet } from "../../libs/operations/wallets/wallets.ts";
import type { Rig } from "./rig.ts";

const PAYMENTS_PER_LEDGER = 100;
const SENDERS = 5000;

/** Spread over the whole range, as real ids are. `addCustomers` makes the same ones in SQL. */
const ID_STRIDE = 5_566_755_282_872_657n;
const muxedIdOf = (customer: number): bigint => (BigInt(customer) * ID_STRIDE) % 2n ** 53n;

export interface Backlog {
  chain: Chain;
  provider: Provider;
  wallets: [string, ...string[]];
  payments: number;
  customers: number;
}

/** Payments to customers picked at random, three in five by muxed id and the rest by memo. Customer n is in wallet n modulo their number, and every wallet has the same ids. */
export async function paymentBacklog(payments: number, customers: number, walletCount = 1): Promise<Backlog> {
  const chain = new Chain({ seed: 1 });
  const random = new Random(2);
  const wallets: Backlog["wallets"] = [
    random.account(),
    ...Array.from({ length: walletCount - 1 }, () => random.account()),
  ];
  const senders = Array.from({ length: SENDERS }, () => random.account());
  const payment = (): Transaction => {
    const customer = 1 + random.int(customers);
    const id = muxedIdOf(Math.ceil(customer / walletCount));
    const amount = BigInt(1 + random.int(2_000_000_000));
    const operation = {
      type: "payment",
      from: random.pick(senders),
      to: String(wallets[customer % walletCount]),
      asset: "native",
      amount,
    } as const;
    return random.chance(0.6)
      ? { operations: [{ ...operation, muxedId: id }] }
      : { operations: [operation], memo: { type: "id", value: id } };
  };
  for (let left = payments; left > 0; left -= PAYMENTS_PER_LEDGER) {
    chain.close(Array.from({ length: Math.min(left, PAYMENTS_PER_LEDGER) }, payment));
  }
  const provider = await startProvider(chain);
  provider.cacheRecords = true;
  await warm(chain, provider);
  return { chain, provider, wallets, payments, customers };
}

/** Has the simulator render every record, so that no contestant pays for that. */
async function warm(chain: Chain, provider: Provider): Promise<void> {
  for (let cursor: string | undefined = String(ledgerEnd(chain.firstLedger - 1)); cursor; ) {
    const response: Dispatcher.ResponseData = await request(
      `${provider.url}/payments?cursor=${cursor}&limit=200&order=asc&join=transactions`,
    );
    cursor = (
      (await response.body.json()) as { _embedded: { records: { id: string }[] } }
    )._embedded.records.at(-1)?.id;
  }
}

/** Adds the wallets, paused, and their customers. */
export async function addCustomers(rig: Rig, { chain, wallets, customers }: Backlog): Promise<void> {
  for (const account of wallets)
    await addWallet(rig.operator, { account, start_ledger: chain.firstLedger, paused: true });
  await rig.sql(
    `insert into addresses (stream_id, customer_ref, muxed_id)
      select streams.id, 'customer-' || n, ceil(n::numeric / cardinality($1::text[])) * $2::numeric % (2::numeric ^ 53)
      from generate_series(1, $3) n join streams on address = ($1::text[])[1 + n % cardinality($1::text[])] order by n`,
    [wallets, ID_STRIDE, customers],
  );
}

/** Lets all of them go at once, as after an outage. */
export async function resumeWallets(rig: Rig, { wallets }: Backlog): Promise<void> {
  await rig.sql("update streams set paused = false where address = any($1)", [wallets]);
  rig.context.queues.wakePollers();
}
