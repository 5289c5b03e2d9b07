import { attribute, isDeposit, routingOf } from "../../domain/deposits/attribution.ts";
import type { Arrival } from "../../domain/deposits/deposit.ts";
import { arrivalsInPayment, recordOf } from "../../domain/deposits/horizon-arrivals.ts";
import { depositId } from "../../domain/deposits/identity.ts";
import { Unreadable } from "../../domain/stellar/unreadable.ts";
import { readContractEvent } from "../../domain/trades/contract-event.ts";
import { interpreter } from "../../domain/trades/interpret.ts";
import type { AttributedJob, RawJob, RawRecord } from "../../platform/queues/jobs.ts";
import { contractEventToWire, depositToWire } from "../../platform/queues/wire.ts";
import { type Database, only } from "../../store/db/database.ts";
import { lookUpCustomers } from "../../store/deposits/addresses.ts";
import { findWallet } from "../../store/streams/wallets.ts";
import { findContract } from "../../store/trades/contracts.ts";

/** One record that cannot be understood becomes a dead letter, and the rest go on. */
function readEach(records: RawRecord[], result: AttributedJob, read: (record: RawRecord) => void): void {
  for (const record of records) {
    try {
      read(record);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      result.unreadable.push({ ...record, cause: error.message });
    }
  }
}

type Attributor = (
  db: Database,
  passphrase: string,
  records: RawRecord[],
  result: AttributedJob,
) => Promise<AttributedJob | undefined>;

const attributePayments: Attributor = async (db, passphrase, records, result) => {
  const wallet = await findWallet(db, result.stream.address);
  if (!wallet) return undefined;
  const { account } = wallet;
  const found: { arrival: Arrival; raw: unknown }[] = [];
  readEach(records, result, ({ position, raw }) => {
    const arrivals = arrivalsInPayment(raw, account).filter((arrival) => isDeposit(arrival, account));
    for (const arrival of arrivals) found.push({ arrival, raw: recordOf(arrival, raw, account) });
    if (arrivals.length === 0) result.ignored.push(position);
  });
  const routings = found.map(({ arrival }) => routingOf(arrival));
  const customers = only(await lookUpCustomers(db, [{ streamId: wallet.stream.id, routings }]));
  result.deposits = found.map(({ arrival, raw }) =>
    depositToWire(
      depositId(passphrase, account, arrival),
      arrival,
      attribute(arrival, wallet, customers),
      raw,
    ),
  );
  return result;
};

const interpretEvents: Attributor = async (db, passphrase, records, result) => {
  const { address } = result.stream;
  const contract = await findContract(db, address);
  if (!contract) return undefined;
  const interpret = interpreter(contract.mapping, address);
  readEach(records, result, ({ raw }) => {
    const event = readContractEvent(raw, passphrase, address);
    const { activity, fault } = interpret(event);
    event.fault ??= fault;
    result.events.push(contractEventToWire(event, activity, raw));
    // It is stored with the others, and raises the alarm as well.
    if (event.fault) throw new Unreadable(event.fault);
  });
  return result;
};

/** Turns raw records into deposits or decoded events. Returns nothing for a stream that a restored database lacks. */
export function attributeJob(
  db: Database,
  passphrase: string,
  { records, ...range }: RawJob,
): Promise<AttributedJob | undefined> {
  const attributor = range.stream.kind === "wallet" ? attributePayments : interpretEvents;
  return attributor(db, passphrase, records, {
    ...range,
    deposits: [],
    events: [],
    unreadable: [],
    ignored: [],
  });
}
