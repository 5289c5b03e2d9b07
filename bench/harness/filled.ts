import { Random } from "../../libs/dev/simulator/random.ts";
import { addContract } from "../../libs/operations/contracts/contracts.ts";
import { rebuild } from "../../libs/operations/contracts/rebuild.ts";
import { addWallet } from "../../libs/operations/wallets/wallets.ts";
import { compactTallies } from "../../libs/store/deposits/deposit-totals.ts";
import { addEndpoints } from "./outbox.ts";
import type { Rig } from "./rig.ts";

/** What a filled database has, to ask for. The first wallet, sender and creator are by far the busiest. */
export interface Cast {
  wallets: string[];
  people: string[];
  creators: string[];
  contract: string;
  /** Where its endpoints are. */
  receiverUrl: string;
}

const WALLETS = 1000;
const ENDPOINTS = 1000;
const DEPOSITS_A_LEDGER = 20;
const STEP = 250_000;

/** Picks from an array parameter by a row's number, with half of all picks going to the first. */
const skewed = (array: string, salt: number): string =>
  `${array}[case when hashint8extended(n, ${salt}) & 1 = 0 then 1 else 1 + abs(hashint8extended(n, ${salt + 1}) % cardinality(${array}))::integer end]`;

const closeTime = (total: number): string =>
  `date_trunc('second', now() - (${total} - n) / ${total}::float8 * interval '365 days')`;

const PADDING = "repeat('x', 600)";

// A year of history, written by SQL in the shape that ingest gives it: one deposit in twenty is quarantined.
const depositsSql = (total: number, customers: number): string => `
  insert into deposits (id, operation_id, ledger_closed_at, stream_id, epoch, rank, credited, status, asset, amount_stroops,
    tx_hash, sender, muxed_id, memo_type, memo, customer_ref, attributed_by, quarantine_reason, provider, raw)
  select left(hash, 32)::uuid, ((2 + n / ${DEPOSITS_A_LEDGER}) << 32) + ((1 + n % ${DEPOSITS_A_LEDGER}) << 12) + 1, ${closeTime(total)},
    case when customer % 2 = 0 then 1 else 1 + customer / 2 % ${WALLETS} end, 1, 0, not held, 'confirmed', 'native',
    case when n % 4 = 0 then 1000000000 else 1 + abs(hashint8(n)::bigint) end, hash, ${skewed("($3::text[])", 1)},
    case when not held then customer end, case when held then 'text' else 'none' end, case when held then convert_to('ref ' || n, 'UTF8') end,
    case when not held then 'customer-' || customer end, case when not held then 'muxed_id' end,
    case when held then (array['unknown_customer', 'no_memo', 'below_minimum'])[1 + n % 3] end, 'bench', '"' || ${PADDING} || '"'
  from generate_series($1::bigint, $2) n,
    lateral (select encode(sha256(n::text::bytea), 'hex') as hash, 1 + abs(hashint8(n)::bigint) % ${customers} as customer, n % 20 = 7 as held offset 0) made`;

const eventsSql = `
  with batches as (
    insert into event_batches (id, feed_position, feed_mark) overriding system value
    select distinct operation_id >> 36, operation_id >> 36, null::uuid from deposits where operation_id >> 36 > 0)
  insert into events (seq, stream_id, id, type, body)
  select ((operation_id >> 36) << 20) + ((operation_id >> 32) & 15) * 64 + ((operation_id >> 12) & 63), stream_id, event.id, 'deposit.credited',
    json_build_object('id', event.id, 'type', 'deposit.credited', 'timestamp', ledger_closed_at, 'data', ${PADDING})::text
  from deposits, lateral (select 'evt_' || replace(id::text, '-', '') || '_credited' as id) event where credited and operation_id >> 36 > 0;
  update event_batches set feed_mark = gen_random_uuid();
  select setval(pg_get_serial_sequence('event_batches', 'id'), max(id)) from event_batches;
  insert into delivery_attempts (event_seq, started_at, duration_ms, status_code, endpoint_id)
  select seq, now(), 5, 204, (select array_agg(id order by id) from endpoints)[case when seq % 2 = 0 then 1 else 1 + (seq >> 20) % ${ENDPOINTS} end]
  from events where seq % 5 = 0 order by seq`;

const tradesSql = (total: number): string => `
  insert into contract_events (id, position, ledger_closed_at, stream_id, epoch, event_index, sets_price, type, creator, actor,
    amount, price, tx_hash, topic, topics, value, raw)
  select left(hash, 32)::uuid, ((2 + n / 5) << 32) + ((1 + n % 5) << 12) + 1, ${closeTime(total)}, (select id from streams where kind = 'contract'),
    1, 0, true, 'KEY_BOUGHT', creator, actor, 1, n, hash, 'buy', json_build_array('buy', creator, actor)::text,
    json_build_object('quantity', 1, 'price_paid', n::text)::text, json_build_object('topic', json_build_array(), 'value', ${PADDING})::text
  from generate_series(1::bigint, ${total}) n, lateral (select encode(sha256(('trade' || n)::bytea), 'hex') as hash, ${skewed("($1::text[])", 3)} as creator,
    ($2::text[])[1 + abs(hashint8(n)::bigint) % cardinality($2::text[])] as actor offset 0) made`;

/** Gives a rig this many deposits, a fifth as many customers and trades, and a thousand wallets and endpoints. */
export async function fill(rig: Rig, deposits: number, receiverUrl: string): Promise<Cast> {
  const random = new Random(5);
  const accounts = (count: number): string[] => Array.from({ length: count }, () => random.account());
  const cast = {
    wallets: accounts(WALLETS),
    people: accounts(20_000),
    creators: accounts(500),
    contract: random.contract(),
    receiverUrl,
  };
  const fifth = Math.ceil(deposits / 5);
  for (const account of cast.wallets)
    await addWallet(rig.operator, { account, start_ledger: 2, paused: true });
  await addContract(rig.operator, { contract_id: cast.contract, start_ledger: 2, paused: true });
  await addEndpoints(rig, receiverUrl, ENDPOINTS, "endpoint.failing");
  await rig.sql(`
    insert into addresses (stream_id, customer_ref, muxed_id)
    select case when n % 2 = 0 then 1 else 1 + n / 2 % ${WALLETS} end, 'customer-' || n, n from generate_series(1, ${fifth}) n`);
  await rig.sql(
    `update streams set covered = int8multirange(int8range(start + 1, (${deposits}::bigint + 3) << 32))`,
  );

  const addDeposits = async (): Promise<void> => {
    for (let first = 1; first <= deposits; first += STEP)
      await rig.sql(depositsSql(deposits, fifth), [first, Math.min(deposits, first + STEP - 1), cast.people]);
    await rig.sql(eventsSql);
  };
  const addTrades = async (): Promise<void> => {
    await rig.sql(tradesSql(fifth), [cast.creators, cast.people]);
    await rig.sql("analyze contract_events");
    await rebuild(rig.operator, cast.contract);
  };
  await Promise.all([addDeposits(), addTrades()]);
  await compactTallies(rig.context.db);
  await rig.vacuum();
  return cast;
}

/** For the first wallet. Returns their ids. */
export async function addDeadLetters(rig: Rig, count: number): Promise<string[]> {
  const rows = await rig.sql(`
    insert into dead_letters (stream_id, epoch, position, kind, cause, provider, raw, digest)
    select 1, 1, n, 'unreadable', 'made up', 'bench', '{}', gen_random_uuid() from generate_series(1, ${count}) n returning id`);
  return rows.map(({ id }) => id);
}

export const FIRST_GAP_LEDGER = 100;

/** Has the first wallet lack so many ledgers. */
export async function addGaps(rig: Rig, ledgers: number): Promise<void> {
  const gap = `int8multirange(int8range(${FIRST_GAP_LEDGER}::bigint << 32, ${FIRST_GAP_LEDGER + ledgers}::bigint << 32))`;
  await rig.sql(`update streams set covered = covered - ${gap}, gaps = ${gap} where id = 1`);
}
