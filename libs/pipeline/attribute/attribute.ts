import { attribute, isDeposit, routingOf } from "../../domain/deposits/attribution.ts";
import { depositId } from "../../domain/deposits/identity.ts";
import { Unreadable } from "../../domain/stellar/unreadable.ts";
import { readContractEvent } from "../../domain/trades/contract-event.ts";
import { interpreter } from "../../domain/trades/interpret.ts";
import type { AttributedJob, AttributedPart, RawJob, RawPart } from "../../platform/queues/jobs.ts";
import { arrivalFromWire, contractEventToWire, type WireDeposit } from "../../platform/queues/wire.ts";
import type { PipelineContext } from "../context.ts";

type Needs = Pick<PipelineContext, "store" | "passphrase">;

const emptyPart = ({ stream, after, through }: RawPart): AttributedPart => ({
  stream,
  after,
  through,
  deposits: [],
  events: [],
  unreadable: [],
  ignored: [],
});

async function attributePayments({ store, passphrase }: Needs, parts: RawPart[]): Promise<AttributedPart[]> {
  const policies = await store.walletPolicies(parts.map(({ stream }) => stream.address));
  const wallets = new Map(policies.map((wallet) => [wallet.account, wallet]));
  const sorted = parts.flatMap((part) => {
    const wallet = wallets.get(part.stream.address);
    if (!wallet) return [];
    const result = emptyPart(part);
    const paid = part.records.flatMap((record) => {
      const { arrivals = [], unreadable, position } = record;
      const own = arrivals
        .map((wire) => ({ wire, arrival: arrivalFromWire(wire) }))
        .filter(({ arrival }) => isDeposit(arrival, wallet.account));
      if (unreadable !== undefined) result.unreadable.push({ ...record, unreadable });
      else if (own.length === 0) result.ignored.push(position);
      return own;
    });
    return { wallet, result, paid };
  });
  const customers = await store.lookUpCustomers(
    sorted.map(({ wallet, paid }) => ({
      streamId: wallet.streamId,
      routings: paid.map(({ arrival }) => routingOf(arrival)),
    })),
  );
  return sorted.map(({ wallet, result, paid }, index) => {
    const known = customers[index] ?? { byId: new Map(), byMemoText: new Map() };
    // In place, since spreading objects of this size is slow.
    result.deposits = paid.map(
      ({ wire, arrival }): WireDeposit =>
        Object.assign(wire, attribute(arrival, wallet, known), {
          id: depositId(passphrase, wallet.account, arrival),
        }),
    );
    return result;
  });
}

/** One event that cannot be understood becomes a dead letter, and the rest go on. */
async function interpretEvents({ store, passphrase }: Needs, part: RawPart): Promise<AttributedPart[]> {
  const { address } = part.stream;
  const contract = await store.findContract(address);
  if (!contract) return [];
  const [interpret, result] = [interpreter(contract.mapping, address), emptyPart(part)];
  for (const record of part.records) {
    try {
      const event = readContractEvent(record.raw, passphrase, address);
      const { activity, fault } = interpret(event);
      event.fault ??= fault;
      result.events.push(contractEventToWire(event, activity, record.raw));
      // It is stored with the others, and raises the alarm as well.
      if (event.fault) throw new Unreadable(event.fault);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      result.unreadable.push({ ...record, unreadable: error.message });
    }
  }
  return [result];
}

/** Turns arrivals into deposits, and decodes events. It leaves out a stream that a restored database lacks. */
export async function attributeJob(context: Needs, job: RawJob): Promise<AttributedJob | undefined> {
  const parts =
    job.parts[0]?.stream.kind === "wallet"
      ? await attributePayments(context, job.parts)
      : (await Promise.all(job.parts.map((part) => interpretEvents(context, part)))).flat();
  return parts.length > 0 ? { ...job, parts } : undefined;
}
