import { attribute, isDeposit, routingOf } from "../deposits/attribution.ts";
import type { Arrival } from "../deposits/deposit.ts";
import { arrivalsInPayment } from "../deposits/horizon-arrivals.ts";
import { depositId } from "../deposits/identity.ts";
import { type AttributedJob, depositToWire, type RawJob } from "../queues/jobs.ts";
import { lookUpCustomers } from "../store/addresses.ts";
import type { Database } from "../store/database.ts";
import { findWallet } from "../store/wallets.ts";
import { Unreadable } from "../streams/unreadable.ts";

/** Turns raw records into deposits. Returns nothing for a wallet that a restored database does not have. */
export async function attributeJob(
  db: Database,
  passphrase: string,
  job: RawJob,
): Promise<AttributedJob | undefined> {
  const { records, ...range } = job;
  const wallet = await findWallet(db, job.stream.address);
  if (!wallet) return undefined;

  const result: AttributedJob = { ...range, deposits: [], unreadable: [], ignored: [] };
  const found: { arrival: Arrival; raw: unknown }[] = [];
  for (const record of records) {
    try {
      const arrivals = arrivalsInPayment(record.raw, wallet.account).filter((each) =>
        isDeposit(each, wallet.account),
      );
      for (const arrival of arrivals) found.push({ arrival, raw: record.raw });
      if (arrivals.length === 0) result.ignored.push(record.position);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      result.unreadable.push({ ...record, cause: error.message });
    }
  }

  const customers = await lookUpCustomers(
    db,
    wallet.stream.id,
    found.map(({ arrival }) => routingOf(arrival)),
  );
  result.deposits = found.map(({ arrival, raw }) =>
    depositToWire(
      depositId(passphrase, wallet.account, arrival),
      arrival,
      attribute(arrival, wallet, customers),
      raw,
    ),
  );
  return result;
}
